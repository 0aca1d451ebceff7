"""What a key does, for one kind of record or page. The footer, the help and the palette all read this."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from memdesk_console.tui.widgets.bars import Hint
from memdesk_store.core.vocabulary import Access

if TYPE_CHECKING:
    from memdesk_console.tui.browser import Browser

Ui: TypeAlias = "Browser"
Target = TypeVar("Target")

_RANKS: tuple[Access, ...] = ("agent", "auditor", "reviewer", "admin")
_SHOWN = {
    "slash": "/",
    "colon": ":",
    "question_mark": "?",
    "asterisk": "*",
    "escape": "esc",
    "down": "↓",
    "up": "↑",
}
_ESSENTIAL = ("escape", "question_mark", "q")


@dataclass(frozen=True)
class Action:
    keys: tuple[str, ...]
    label: str | None  # for the footer, which leaves out an action without one
    help: str
    on: type
    when: Callable[[Any], object]  # whether to show it for a record; the store decides what is allowed
    needs: Access
    minor: bool  # the footer drops it first
    approves: bool  # without asking first
    needs_model: bool
    run: Callable[[Ui, Any], None]

    @property
    def shown(self) -> str:
        return " ".join(_SHOWN.get(key, key.replace("ctrl+", "^")) for key in self.keys)


@dataclass(frozen=True)
class BoundAction:
    """An action that is ready to run on one record or page."""

    action: Action
    target: object
    run: Callable[[], None]


ACTIONS: list[Action] = []


def action(
    keys: str,
    label: str | None,
    help: str,
    on: type[Target],
    when: Callable[[Target], object] = lambda _: True,
    *,
    needs: Access = "reviewer",
    minor: bool = False,
    approves: bool = False,
    needs_model: bool = False,
) -> Callable[[Callable[[Ui, Target], None]], Callable[[Ui, Target], None]]:
    def register(run: Callable[[Ui, Target], None]) -> Callable[[Ui, Target], None]:
        ACTIONS.append(
            Action(tuple(keys.split()), label, help, on, when, needs, minor, approves, needs_model, run)
        )
        return run

    return register


def available(ui: Ui, *targets: object) -> list[BoundAction]:
    """The actions that apply to `targets`. If two share a key, the earlier target's action gets it."""
    applicable: dict[str, BoundAction] = {}
    for target in targets:
        for each in (each for each in ACTIONS if ui.has_model or not each.needs_model):
            if isinstance(target, each.on) and may(ui.role, each.needs) and each.when(target):
                applicable.setdefault(each.keys[0], BoundAction(each, target, partial(each.run, ui, target)))
    return list(applicable.values())


def may(role: Access, needed: Access) -> bool:
    return _RANKS.index(role) >= _RANKS.index(needed)


def hints(applicable: list[BoundAction]) -> list[Hint]:
    return [
        Hint(a.keys[0], a.shown.split()[0], a.label, essential=a.keys[0] in _ESSENTIAL)
        for bound in sorted(
            applicable, key=lambda bound: (bound.action.keys[0] in _ESSENTIAL, bound.action.minor)
        )
        if (a := bound.action).label
    ]
