"""The channels through which people hear that there is work."""

from fastapi import APIRouter, Response

from memdesk_store.service.notifications import channels
from memdesk_web.forms import Field
from memdesk_web.visit import CurrentVisit, redirect

router = APIRouter(prefix="/notifications")


@router.get("")
def listing(visit: CurrentVisit) -> Response:
    return visit.page("notifications.html", channels=channels.listing(visit.caller))


@router.post("")
def add(visit: CurrentVisit, name: Field = "", url: Field = "", digest: Field = "1d") -> Response:
    channels.add(visit.caller, name, url, digest=digest)
    return redirect("notifications", done="channel_added")


@router.post("/{channel}/test")
def send_test(visit: CurrentVisit, channel: str) -> Response:
    tested = channels.send_test(visit.caller, channel)
    return redirect("notifications", done="channel_failed" if tested.failure else "channel_tested")


@router.post("/{channel}/remove")
def remove(visit: CurrentVisit, channel: str) -> Response:
    channels.remove(visit.caller, channel)
    return redirect("notifications", done="channel_removed")
