"""An export as text, piece by piece."""

from collections.abc import Iterator

from memdesk_store.core import inputs
from memdesk_store.core.display import to_json
from memdesk_store.core.errors import InputError
from memdesk_store.privacy import documents
from memdesk_store.privacy.exports import subject as of_subject
from memdesk_store.privacy.exports import whole
from memdesk_store.storage.store import Caller


def chunks(caller: Caller, *, subject: str | None = None, format: str = "json") -> Iterator[str]:
    """Yield an export in pieces: one subject's data as JSON or HTML, or the whole tenant as JSON Lines."""
    as_html = inputs.choice(format, "format", ("json", "html")) == "html"
    if subject is not None:
        data = of_subject.export(caller, subject)
        yield documents.render("subject.html", data) if as_html else to_json(data) + "\n"
    elif as_html:
        raise InputError("Only one subject's data can be exported as HTML. Name the subject.")
    else:
        yield from whole.export(caller)
