"""Writing an export to a file or a stream."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from memdesk_store import documents, inputs
from memdesk_store.errors import InputError
from memdesk_store.exports import subject, whole
from memdesk_store.files import written_privately
from memdesk_store.store import Caller
from memdesk_store.text.display import to_json

Destination = str | os.PathLike[str] | TextIO


def export(caller: Caller, to: Destination, *, name: str | None = None, format: str = "json") -> None:
    """One subject's data as JSON or HTML, or the whole tenant as JSON Lines."""
    as_html = inputs.choice(format, "format", ("json", "html")) == "html"
    if as_html and name is None:
        raise InputError("Only one subject's data can be exported as HTML. Name the subject.")
    with _opened(to) as file:
        if name is None:
            file.writelines(whole.export(caller))
        else:
            data = subject.export(caller, name)
            file.write(documents.render("subject.html", data) if as_html else to_json(data) + "\n")


@contextmanager
def _opened(to: Destination) -> Iterator[TextIO]:
    if isinstance(to, str | os.PathLike):
        with written_privately(Path(to)) as file:
            yield file
    else:
        yield to
