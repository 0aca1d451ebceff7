"""Self-contained HTML pages for people outside the team: a receipt, a person's data, and an audit report."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from memdesk_store.core import labels
from memdesk_store.core.display import visible


def render(template: str, data: Mapping[str, Any]) -> str:
    """Return a template's page. Every value is escaped, and its invisible characters are shown."""
    from jinja2 import Environment, PackageLoader, StrictUndefined
    from markupsafe import Markup

    def as_text(value: object) -> object:
        return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value

    environment = Environment(
        loader=PackageLoader(__name__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=as_text,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["when"] = _when
    environment.filters["elapsed"] = _elapsed
    environment.globals["labels"] = labels
    return environment.get_template(template).render(data)


def _when(moment: datetime | str) -> str:
    parsed = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    return parsed.astimezone(UTC).strftime("%Y-%m-%d %H:%M UTC")


def _elapsed(seconds: int) -> str:
    """A length of time in its two largest units, such as `31 d 4 h`."""
    days, hours, minutes = seconds // 86_400, seconds // 3_600 % 24, seconds // 60 % 60
    parts = ((days, "d"), (hours, "h")) if days else ((hours, "h"), (minutes, "min"))
    return " ".join(f"{count:,}\xa0{unit}" for count, unit in parts if count) or "under 1\xa0min"
