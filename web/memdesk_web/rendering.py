"""The templates, and what they may call."""

from collections.abc import Mapping
from datetime import datetime

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from memdesk_store.core import labels, vocabulary
from memdesk_store.core.display import age, counted, local_time, one_line, visible
from memdesk_store.core.errors import ConflictError
from memdesk_web import wording
from memdesk_web.forms import pack
from memdesk_web.links import url
from memdesk_web.marks import pieces
from memdesk_web.paging import MAX_LISTED, SIZE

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
    phrases=labels,
    vocabulary=vocabulary,
    pieces=pieces,
    max_listed=MAX_LISTED,
    page_size=SIZE,
)
_templates.tests.update(conflict=lambda error: isinstance(error, ConflictError))
_templates.filters.update(
    age=age,
    counted=counted,
    local_time=local_time,
    moment=datetime.fromisoformat,
    number="{:,}".format,
    one_line=one_line,
    pack=pack,
    percent=wording.percent,
    span=wording.span,
    spaced=wording.spaced,
)


def render(template: str, context: Mapping[str, object], status_code: int = 200) -> HTMLResponse:
    # The whole page goes through `visible`, so that no template can forget it for one field.
    return HTMLResponse(visible(_templates.get_template(template).render(context)), status_code)
