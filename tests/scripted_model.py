"""A chat model on loopback that answers as a test has told it to, in OpenAI's or Anthropic's format."""

import json
import math
import os
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from unittest.mock import patch

from memdesk_store.advice import questions

QUESTIONS = [each for each in vars(questions).values() if isinstance(each, questions.Question)]


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.label = f"tiny at 127.0.0.1:{self.server_port}"
        self.facts = {}  # by quotation: what it extracts from a conversation that has those words
        self.invented = {}  # the same, whatever the conversation
        self.possible = []  # words of the contradictions that it takes back when it is asked again
        self.rewrite = None  # by default, the first sentence of each note, run together
        self.shorten = lambda hint: " ".join(hint.split()[:3])
        self.replies = []  # a status and a body, or a text, for each of the next requests
        self.meanwhile = lambda: None  # runs while the caller waits for its answer
        self.requests, self.headers = [], []
        self._doubts = [(questions.CONTRADICTS, ["31 years old", "74 years old"])]  # what the doctor asks

    def doubts(self, question, *words):
        """Give the answer that raises a flag, wherever this question is about all of these words."""
        self._doubts.append((question, words))

    def sent(self):
        """All that it was asked about, without our own instructions and examples."""
        return "\n".join(request["messages"][-1]["content"] for request in self.requests)

    def answer(self, request):
        task, last = (
            request.get("system") or request["messages"][0]["content"],
            request["messages"][-1]["content"],
        )
        for question in (each for each in QUESTIONS if task.startswith(each.task)):
            doubts = any(q is question and all(word in last for word in words) for q, words in self._doubts)
            if question is questions.POSSIBLE:
                return "Yes" if any(word in last for word in self.possible) else "No"
            return "Yes" if doubts != (question is questions.FOLLOWS) else "No"
        if "`hints`" in task:
            return json.dumps({"hints": list(map(self.shorten, json.loads(last)))})
        if "`quote`" not in task:
            firsts = (note.removeprefix("- ").partition(".")[0] for note in last.splitlines())
            return json.dumps({"text": self.rewrite or " ".join(firsts)})
        facts = self.facts | {"allergic to walnuts": "Is allergic to walnuts."}  # what the doctor asks
        found = {quote: text for quote, text in facts.items() if quote in last} | self.invented
        return json.dumps({"memories": [{"quote": q, "text": t, "kind": "fact"} for q, t in found.items()]})


def completion(content, finish_reason="stop", odds=None):
    first = [{"token": token, "logprob": math.log(chance)} for token, chance in (odds or {}).items()]
    choice = {"message": {"content": content}, "finish_reason": finish_reason}
    choice["logprobs"] = {"content": [{"top_logprobs": first}]} if odds else None
    return {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 2}}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model, request = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        model.requests.append(request | {"path": self.path})
        model.headers.append(self.headers)
        model.meanwhile()
        reply = model.replies.pop(0) if model.replies else model.answer(request)
        if isinstance(reply, str) and self.path.endswith("/messages"):
            usage = {"input_tokens": 100, "output_tokens": 2}
            reply = 200, {"content": [{"type": "text", "text": reply}], "usage": usage}
        status, body = (200, completion(reply)) if isinstance(reply, str) else reply
        with suppress(ConnectionError):  # the caller may have given up
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "1")
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def scripted_model():
    """Serve one, and name it in the environment."""
    with ScriptedModel() as model, patch.dict(os.environ, MEMDESK_MODEL="tiny", MEMDESK_MODEL_URL=model.url):
        thread = Thread(target=model.serve_forever, args=[0.01])
        thread.start()
        try:
            yield model
        finally:
            model.shutdown()
            thread.join()
