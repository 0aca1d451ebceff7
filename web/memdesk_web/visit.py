"""What a route needs from its request: who is asking, and how to answer them."""

from collections.abc import Mapping
from functools import cache, partial
from typing import Annotated

from fastapi import Depends, Request, Response
from fastapi.responses import RedirectResponse

from memdesk_store.connectors.sync import waiting
from memdesk_store.review import undoing
from memdesk_store.service import health
from memdesk_store.storage.store import Caller
from memdesk_store.tracing.context import context as context_of
from memdesk_web.access import Visitor
from memdesk_web.links import url
from memdesk_web.rendering import render

BESIDE_THE_PAGE = {"HX-Retarget": "#alerts", "HX-Reswap": "innerHTML"}
"""Headers for an answer that must not replace the form, which would lose what was typed in it."""


def wants_fragment(request: Request) -> bool:
    return request.headers.get("HX-Request-Type") == "partial"


class Visit:
    def __init__(self, request: Request) -> None:
        self.caller: Caller = request.state.caller
        self._visitor: Visitor = request.state.visitor
        self.wants_fragment = wants_fragment(request)
        self._request = request

    def page(self, template: str, status_code: int = 200, /, **context: object) -> Response:
        frame = {
            "reviewer": self.caller.actor,
            "csrf_token": self._visitor.csrf,
            "can_sign_out": self._visitor.has_cookie,
            "status": health.queue_stats(self.caller),
            "now": self.caller.store.clock(),
            "params": self._request.query_params,
            "in_place": self.wants_fragment,
            "may_decide": self.caller.access in ("reviewer", "admin"),
            "may_administer": self.caller.access == "admin",
            "here": self._here,
            "last_decision": cache(partial(undoing.last, self.caller)),
            "unsynced": partial(waiting.count, self.caller),
            "context_of": partial(context_of, self.caller),
        }
        return render(template, frame | context, status_code)

    def ask(self, question: str, verb: str, answer: Mapping[str, str], **fields: str) -> Response:
        """Ask before a form takes effect. A yes sends its `fields` again, with the one in `answer` added."""
        context = {"question": question, "verb": verb, "answer": answer, "fields": fields}
        if not self.wants_fragment:
            return self.page("question.html", 409, **context)
        response = render("parts/question.html", context, 409)  # site.js moves it into the open dialog
        response.headers.update(BESIDE_THE_PAGE)
        return response

    def _here(self, /, **changes: object) -> str:
        """This page's address, with some of its query changed."""
        query = {
            **self._request.query_params,
            "done": None,
            "count": None,
            "moving_on": None,
            "ends": None,
            **changes,
        }
        return url(*self._request.scope["path"].split("/"), **query)


def redirect(*segments: str, done: str | None = None, **query: object) -> Response:
    """Redirect after a form. `done` is the key in `wording.DONE` of the message for the next page."""
    return RedirectResponse(url(*segments, **query, done=done), 303)


CurrentVisit = Annotated[Visit, Depends()]
