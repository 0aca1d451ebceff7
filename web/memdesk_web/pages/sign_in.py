"""Exchanging the link's secret for a cookie."""

from fastapi import APIRouter, HTTPException, Response

from memdesk_web.access import matches
from memdesk_web.visit import CurrentVisit, redirect

router = APIRouter()


@router.get("/sign-in")
def sign_in(visit: CurrentVisit, secret: str = "") -> Response:
    if not matches(secret, visit.access.link_secret):
        raise HTTPException(401, "This sign-in link is not valid. Each start of the server prints a new one.")
    response = redirect("inbox")
    # Strict would drop the cookie on this redirect whenever the link was clicked in another web page.
    response.set_cookie(visit.access.cookie, visit.access.session, httponly=True, samesite="lax")
    return response
