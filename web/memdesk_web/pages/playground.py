"""From a query to what an agent would get now."""

import secrets
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from threading import Lock
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Response

from memdesk_store.core import inputs
from memdesk_store.core.display import to_json
from memdesk_store.core.errors import InputError
from memdesk_store.storage.store import Caller
from memdesk_store.tracing import browse_runs
from memdesk_store.tracing.why_not import MOST_LEFT_OUT, rehearse, same_recall
from memdesk_web.errors import status_of
from memdesk_web.forms import Field, Tick, given
from memdesk_web.links import url
from memdesk_web.visit import CurrentVisit, Visit

router = APIRouter(prefix="/playground")

_LABELS = ("subject", "agent", "project", "task", "conversation")
_MOST_KEPT, _KEPT_FOR = 200, timedelta(hours=1)


@dataclass(frozen=True)
class Experiment:
    """The form, as it was typed."""

    query: Field = ""
    subject: Field = ""
    agent: Field = ""
    project: Field = ""
    task: Field = ""
    conversation: Field = ""
    limit: Field = "5"
    budget: Field = ""
    filters: Field = ""
    index: Tick = False
    memory_off: Tick = False

    def arguments(self) -> dict[str, Any]:
        """Those of `rehearse`."""
        return {name: given(getattr(self, name)) for name in _LABELS} | {
            "query": self.query,
            "limit": _number(self.limit or "5", "limit"),
            "budget": _number(self.budget, "token budget") if given(self.budget) else None,
            "filters": inputs.typed_object(given(self.filters), "filter"),
            "index": self.index,
            "memory": not self.memory_off,
        }


class _Recent:
    """The forms that were sent lately, in this process's memory only.

    An address names one by a random key, so that Back finds it again and yet no history holds its words.
    """

    def __init__(self) -> None:
        self._forms: dict[tuple[object, ...], tuple[datetime, Experiment]] = {}
        self._lock = Lock()

    def keep(self, caller: Caller, form: Experiment) -> str:
        key = secrets.token_hex(12)
        with self._lock:
            self._forms[caller.tenant, caller.actor, key] = caller.store.clock(), form
            self._drop_old(caller.store.clock())
        return key

    def find(self, caller: Caller, key: str) -> Experiment | None:
        with self._lock:
            self._drop_old(caller.store.clock())
            return self._forms.get((caller.tenant, caller.actor, key), (None, None))[1]

    def _drop_old(self, now: datetime) -> None:
        newest = list(self._forms.items())[-_MOST_KEPT:]
        self._forms = {key: (at, form) for key, (at, form) in newest if now - at < _KEPT_FOR}


_recent = _Recent()


@router.get("")
def playground(visit: CurrentVisit, step: str = "", tried: str = "") -> Response:
    """`step` is a past recall to try again, and `tried` the key of a form that was sent."""
    if step:
        return _again(visit, step)
    if form := _recent.find(visit.caller, tried):
        return _result(visit, form, form.arguments(), tried=tried)
    note = "That query is no longer kept. Type it again." if tried else None
    return visit.page(
        "playground.html", form=Experiment(), result=None, error=note, address=url("playground")
    )


@router.post("")
def try_recall(visit: CurrentVisit, form: Annotated[Experiment, Depends()]) -> Response:
    try:
        return _result(visit, form, form.arguments(), tried=_recent.keep(visit.caller, form))
    except InputError as error:
        context = {"form": form, "result": None, "error": error, "address": url("playground")}
        return visit.page("playground.html", status_of(error), **context)


def _again(visit: Visit, step: str) -> Response:
    arguments = same_recall(*browse_runs.step_in_run(visit.caller, step))
    if arguments is None:
        raise InputError("That step is not a recall whose query is on record.")
    typed: dict[str, Any] = {name: str(arguments.get(name) or "") for name in asdict(Experiment())}
    typed |= {"index": arguments["index"], "memory_off": not arguments["memory"]}
    typed["filters"] = to_json(arguments["filters"], indent=None) if arguments["filters"] else ""
    return _result(visit, Experiment(**typed), arguments, step=step)


def _result(visit: Visit, form: Experiment, arguments: dict[str, Any], **address: str) -> Response:
    result = rehearse(visit.caller, **arguments)
    context = {"form": form, "result": result, "error": None, "address": url("playground", **address)}
    return visit.page("playground.html", 200, most_left_out=MOST_LEFT_OUT, **context)


def _number(typed: str, what: str) -> int:
    try:
        return int(typed.replace(",", ""))
    except ValueError:
        raise InputError(f"The {what} must be a whole number, not {typed!r}.") from None
