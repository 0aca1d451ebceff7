"""The templates, and what they may call."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from functools import partial

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from memdesk_store.core import labels, vocabulary
from memdesk_store.core.display import (
    age,
    counted,
    highlighted,
    is_long,
    json_pairs,
    local_time,
    one_line,
    percent,
    rough_duration,
    to_json,
    visible,
)
from memdesk_store.core.errors import ConflictError
from memdesk_store.memory import parts
from memdesk_store.review import merging
from memdesk_store.review.inbox import is_read_at_a_glance
from memdesk_store.text.line_diff import diff_lines
from memdesk_web import wording
from memdesk_web.forms import pack
from memdesk_web.links import url
from memdesk_web.paging import MAX_LISTED, SIZE


def _options(table: Mapping[str, str] | Iterable[str]) -> dict[str, str]:
    """The options of a select, from a table of labels or from values that are their own labels."""
    pairs = table.items() if isinstance(table, Mapping) else ((value, value) for value in table)
    return {value: label.capitalize() for value, label in pairs}


_templates = Environment(
    loader=PackageLoader("memdesk_web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(
    url=url,
    words=wording,
    labels=labels,
    vocabulary=vocabulary,
    highlighted=highlighted,
    max_listed=MAX_LISTED,
    page_size=SIZE,
)
_templates.tests.update(
    long=is_long,
    read_at_a_glance=is_read_at_a_glance,
    conflict=lambda error: isinstance(error, ConflictError),
)
_templates.filters.update(
    age=age,
    counted=counted,
    diff_lines=diff_lines,
    editable_parts=parts.editable,
    for_the_web=wording.for_the_web,
    from_epoch=partial(datetime.fromtimestamp, tz=UTC),
    json_line=partial(to_json, indent=None),
    json_pairs=json_pairs,
    local_time=local_time,
    merge_warnings=merging.warnings,
    moment=datetime.fromisoformat,
    number="{:,}".format,
    one_line=one_line,
    options=_options,
    pack=pack,
    percent=percent,
    rough_duration=rough_duration,
    spaced=labels.spaced,
)


def render(template: str, context: Mapping[str, object], status_code: int = 200) -> HTMLResponse:
    # The whole page goes through `visible`, so that no template can forget it for one field.
    return HTMLResponse(visible(_templates.get_template(template).render(context)), status_code)
