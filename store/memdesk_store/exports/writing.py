"""An export as text, piece by piece."""

from collections.abc import Iterator

from memdesk_store import documents, inputs
from memdesk_store.errors import InputError
from memdesk_store.exports import subject as of_subject
from memdesk_store.exports import whole
from memdesk_store.store import Caller
from memdesk_store.text.display import to_json


def chunks(caller: Caller, *, subject: str | None = None, format: str = "json") -> Iterator[str]:
    """One subject's data as JSON or HTML, or the whole tenant as JSON Lines."""
    as_html = inputs.choice(format, "format", ("json", "html")) == "html"
    if subject is not None:
        data = of_subject.export(caller, subject)
        yield documents.render("subject.html", data) if as_html else to_json(data) + "\n"
    elif as_html:
        raise InputError("Only one subject's data can be exported as HTML. Name the subject.")
    else:
        yield from whole.export(caller)
