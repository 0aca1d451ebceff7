"""What the histories must drive, as the signatures of `Desk` and `Run` give it.

An argument that can hold a string is free text, and must be given a marker, unless it is declared here.
"""

import inspect
from functools import cache
from typing import Any, Literal, get_args, get_origin, get_type_hints, is_typeddict

from memdesk import Desk, Request, Run
from tests.store.privacy.erasure.model.texts import markers_in

LEFT_OUT = {
    "Desk.close": "the fixture closes the store",
    "Desk.backup": "the earlier copies are read from the database itself",
    "Desk.restore": "tested in service/maintenance",
    "Desk.migrate": "tested in service/maintenance",
    "Desk.rotate_key": "tested in service/maintenance",
    "Desk.doctor": "tested in service/maintenance",
    "Desk.test_channel": "sends a fixed message; tested in service/test_notifications.py",
    "Desk.extract": "needs a model; tested in advice/test_work.py",
    "Desk.consolidate": "needs a model; tested in advice/test_consolidation.py",
    "Run.remember": "needs a model; tested in advice/test_work.py",
    "Desk.sync": "changes other tools' files; tested in connectors/sync",
    "Desk.folder": "reads other tools' files; tested in connectors/folders",
    "Desk.correct": "an edit with the text that a repository suggests; tested in connectors/folders",
    "Desk.residue": "reads other tools' files; tested in test_residue.py",
}

# An argument's name stands for it in every method; a method's name before it, in that one.
_IDS = """memory memories version run run_id parent replaces derived_from supersedes cites after confirm
    chain checkpoint channel Desk.undo.decision Desk.inbox.group Desk.why.output Desk.compare.first
    Desk.compare.second Desk.receipt.receipt Desk.release_hold.hold Desk.withdraw_request.request
    Desk.revoke_token.token Desk.revoke_rule.rule"""
_TIMES = "at since until expires_at received due digest"
_FIXED_WORDS = "format kind layer Desk.log.action " + " ".join(
    f"Desk.{method}.state" for method in ("edit", "inbox", "groups", "list", "search")
)
_NOT_STORED = "Desk.why.test Desk.export.to Desk.erase.scan Desk.scan.repo Desk.import_.repo"
_ONLY_OF_TOPIC_FILES = "Desk.edit.description Desk.edit.hint"  # tested in connectors/sync/test_parts.py
NOT_TEXT = set(" ".join([_IDS, _TIMES, _FIXED_WORDS, _NOT_STORED, _ONLY_OF_TOPIC_FILES]).split())


def methods():
    """Every public method, by a name such as "Run.propose"."""
    return {
        f"{owner.__name__}.{name}": method
        for owner in (Desk, Run)
        for name, method in inspect.getmembers(owner, inspect.isfunction)
        if not name.startswith("_")
    }


def required():
    """The methods that must be called, and the arguments that must get a marker."""
    driven = {name: method for name, method in methods().items() if name not in LEFT_OUT}
    texts = {
        f"{name}.{argument}"
        for name, method in driven.items()
        for argument, hint in _arguments(method)
        if _holds_text(hint) and NOT_TEXT.isdisjoint({argument.split(".")[-1], f"{name}.{argument}"})
    }
    return {*driven, *texts}


class Watched:
    """Stands for a `Desk` or a `Run`, and adds to `driven` what each successful call has covered."""

    def __init__(self, real, driven):
        self._real, self._driven = real, driven

    def __getattr__(self, attribute):
        found, name = getattr(self._real, attribute), f"{type(self._real).__name__}.{attribute}"
        if not callable(found):
            return found

        def call(*arguments, **options):
            result = found(*arguments, **options)
            given = dict(zip(_positions(name), arguments, strict=False)) | options
            for argument, value in list(given.items()):
                if isinstance(value, Request):
                    given |= {f"{argument}.{field}": text for field, text in vars(value).items()}
            self._driven |= {name, *(f"{name}.{key}" for key in given if markers_in(str(given[key])))}
            return Watched(result, self._driven) if isinstance(result, Run) else result

        return call


@cache
def _positions(name):
    return list(inspect.signature(methods()[name]).parameters)[1:]


def _arguments(method):
    """Each argument with its type. Those of `**where` and the fields of a `Request` count one by one."""
    hints = get_type_hints(method)
    for name in list(inspect.signature(method).parameters)[1:]:
        inner = get_args(hints[name])
        if inner and is_typeddict(inner[0]):
            yield from get_type_hints(inner[0]).items()
        elif Request in inner:
            yield from ((f"{name}.{field}", hint) for field, hint in get_type_hints(Request).items())
        else:
            yield name, hints[name]


def _holds_text(hint):
    is_open = hint in (str, Any, object)
    return is_open or (get_origin(hint) is not Literal and any(map(_holds_text, get_args(hint))))
