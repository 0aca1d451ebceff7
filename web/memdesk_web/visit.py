"""What a route needs from its request: who is asking, and how to answer them."""

from typing import Annotated

from fastapi import Depends, Request, Response
from fastapi.responses import RedirectResponse

from memdesk_store.service import health
from memdesk_store.storage.store import Caller
from memdesk_web.access import Visitor
from memdesk_web.links import url
from memdesk_web.rendering import render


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
        }
        return render(template, frame | context, status_code)

    def _here(self, /, **changes: object) -> str:
        """This page's address, with some of its query changed."""
        query = {**self._request.query_params, "done": None, "count": None, **changes}
        return url(*self._request.scope["path"].split("/"), **query)


def redirect(*segments: str, done: str | None = None, **query: object) -> Response:
    """Redirect after a form. `done` is the key in `wording.DONE` of the message for the next page."""
    return RedirectResponse(url(*segments, **query, done=done), 303)


CurrentVisit = Annotated[Visit, Depends()]
