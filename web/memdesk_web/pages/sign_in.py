"""Exchanging the link's secret, or a token, for a cookie."""

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from memdesk_store.core.errors import StorageError
from memdesk_store.memory import browser_sessions, credentials
from memdesk_web.access import Authenticator, matches
from memdesk_web.forms import Field
from memdesk_web.guards import check_csrf
from memdesk_web.links import on_this_site
from memdesk_web.rendering import render
from memdesk_web.visit import redirect

router = APIRouter()


@router.get("/sign-in")
def follow_link(request: Request, secret: str | None = None) -> Response:
    access: Authenticator = request.app.state.access
    if secret is None:
        return render("sign_in.html", {"message": None})
    if not matches(secret, access.link_secret):
        raise HTTPException(401, "This sign-in link is not valid. Each start of the server prints a new one.")
    return _signed_in(access, access.session)


@router.post("/sign-in")
def present_token(request: Request, token: Field = "", next: str = "") -> Response:
    access: Authenticator = request.app.state.access
    # There is no session yet for a form's token to be bound to, so rely on the browser's header.
    if request.headers.get("sec-fetch-site", "same-origin") != "same-origin":
        raise HTTPException(403, "Another site sent this form. Sign in on Memdesk's own page.")
    caller = credentials.authenticate(access.owner.store, token.strip())
    if caller is None:
        raise HTTPException(401, "This token is wrong, expired or revoked.")
    if caller.access == "agent":
        raise HTTPException(
            401, "This is an agent's token. The pages need an auditor's, reviewer's or admin's."
        )
    return _signed_in(access, browser_sessions.begin(caller), next)


@router.post("/sign-out", dependencies=[Depends(check_csrf)])
def sign_out(request: Request) -> Response:
    access: Authenticator = request.app.state.access
    try:
        access.sign_out(request)
        response = redirect("sign-in")
    except StorageError as error:
        message = (
            "This browser is signed out, but a copy of its cookie would still work until the token is "
            f"revoked or the session's week is over. The sign-out could not be saved: {error}"
        )
        response = render("sign_in.html", {"message": message}, 503)
    response.delete_cookie(access.cookie, path=access.settings.prefix or "/")
    return response


def _signed_in(access: Authenticator, session: str, page: str = "") -> Response:
    response = RedirectResponse(on_this_site(page), 303)
    response.set_cookie(
        access.cookie,
        session,
        max_age=int(browser_sessions.LIFE.total_seconds()),
        path=access.settings.prefix or "/",
        secure=access.settings.is_https,
        httponly=True,
        samesite="lax",  # strict would drop it whenever a link here is clicked in another page
    )
    return response
