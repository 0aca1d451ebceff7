import json
import shlex
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from memdesk import InputError
from memdesk_store.tracing.replay.agents import Replay, from_command, from_endpoint, from_import

REPLAY = Replay([{"role": "user", "content": "Which tea?"}], ["喝乌龙茶; $(date)"], "<memories/>", "tiny")


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append((self.path, self.headers["Authorization"], body))
        status, reply = self.server.reply
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint():
    with HTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def python(code):
    return from_command(shlex.join([sys.executable, "-X", "utf8", "-c", code]))


def test_an_endpoint_is_sent_the_block_the_messages_and_the_key(endpoint, monkeypatch):
    monkeypatch.setenv("MEMDESK_REPLAY_KEY", "made-up")
    endpoint.reply = 200, {"choices": [{"message": {"content": "Oolong"}}]}
    assert from_endpoint(endpoint.url + "/")(REPLAY) == "Oolong"
    messages = [{"role": "system", "content": "<memories/>"}, *REPLAY.messages]
    assert endpoint.seen == [
        ("/v1/chat/completions", "Bearer made-up", {"model": "tiny", "messages": messages})
    ]


@pytest.mark.parametrize(
    ("status", "message"),
    [(401, "Set MEMDESK_REPLAY_KEY"), (302, "answered 302"), (200, "not answer with a chat")],
)
def test_an_endpoint_that_refuses_redirects_or_talks_nonsense_is_an_error(endpoint, status, message):
    endpoint.reply = status, {"choices": []}
    with pytest.raises(InputError, match=message):
        from_endpoint(endpoint.url)(REPLAY)
    assert len(endpoint.seen) == 1


def test_a_command_reads_the_replay_as_json():
    assert (
        python("import json, sys; print(json.load(sys.stdin)['memories'][0])")(REPLAY) == REPLAY.memories[0]
    )


def test_a_failing_command_is_an_error_with_its_last_words():
    with pytest.raises(InputError, match=r"status 1\. no model here"):
        python("raise SystemExit('no model here')")(REPLAY)


def test_a_callable_is_found_in_the_current_folder(tmp_path, monkeypatch):
    (tmp_path / "tea_agent.py").write_text("def answer(replay):\n    return replay.model\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert from_import("tea_agent:answer")(REPLAY) == "tiny"


@pytest.mark.parametrize(
    ("make", "given", "message"),
    [
        (from_import, "json", "module:function"),
        (from_import, "json:missing", "Cannot load"),
        (from_import, "json:__name__", "not callable"),
        (from_command, "'open", "Cannot read the command"),
        (from_command, "./no-such-agent", "Cannot run"),
        (from_endpoint, "v1/chat", "http or https"),
    ],
)
def test_an_unusable_agent_is_refused_by_name(make, given, message):
    with pytest.raises(InputError, match=message):
        make(given)(REPLAY)
