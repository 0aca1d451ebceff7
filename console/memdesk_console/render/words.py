"""Single values as styled text."""

from datetime import UTC, datetime

from rich.text import Text

from memdesk_store.core import display
from memdesk_store.core.display import local_time, one_line, visible
from memdesk_store.core.views import Actor
from memdesk_store.core.vocabulary import State

GOOD, BAD, ID = "green", "red", "cyan"
CAUTION = "dark_orange3"  # yellow cannot be read on a light terminal

_STATE_STYLES: dict[State, str] = {"active": GOOD, "pending": CAUTION, "rejected": BAD, "quarantined": BAD}


def plain(text: str | None) -> Text:
    """Stored text in full, safe to show. None is text that has been erased."""
    return Text("erased", "dim italic") if text is None else Text(visible(text))


def line(text: str | None, width: int | None = None) -> Text:
    """Stored text on one line, cut to `width` characters."""
    return plain(None) if text is None else Text(one_line(text, width))


def state_label(state: State) -> Text:
    return Text(state, _STATE_STYLES.get(state, "dim"))


def ident(record_id: str) -> Text:
    return Text(record_id, ID)


def dim(text: str) -> Text:
    return Text(text, "dim")


def caution(text: str) -> Text:
    return Text(text, CAUTION)


def when(moment: datetime | str) -> str:
    return local_time(datetime.fromisoformat(moment) if isinstance(moment, str) else moment)


def age(moment: datetime) -> str:
    return display.age(datetime.now(UTC) - moment)


def actor(who: Actor) -> Text:
    """A name, and whether it is a person's or a program's."""
    return Text.assemble(line(who.name), dim(f" ({who.kind})"))


def run_name(label: str | None, run_id: str) -> Text:
    return joined(line(label) if label else None, ident(run_id), by=" ")


def joined(*parts: Text | str | None, by: str = "  ") -> Text:
    """The parts that are not empty, each in its own style."""
    return Text(by).join(Text.assemble(part) for part in parts if part)
