"""The fields that forms send."""

from datetime import datetime
from typing import Annotated
from urllib.parse import quote, unquote

from fastapi import Form, Path

from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError

Field = Annotated[str, Form()]
Tick = Annotated[bool, Form()]
Several = Annotated[list[str], Form(default_factory=list)]

ExactRef = Annotated[str, Path(pattern=r"^\w+@\d+$")]
"""`ID@VERSION`. A change is always made to the version that the page showed."""


def pack(text: str) -> str:
    """Encode a stored id for a hidden field, where a browser would alter line ends, NUL and surrogates."""
    return quote(text, errors="surrogatepass")


def unpack(packed: str) -> str:
    try:
        return unquote(packed, errors="surrogatepass")
    except UnicodeError:
        raise InputError("The form is damaged. Reload the page.") from None


def bad_dates(now: datetime, **typed: str) -> dict[str, str]:
    """What is wrong with each date of a filter that cannot be read, by the name of its field."""
    problems = {}
    for name, value in typed.items():
        try:
            inputs.period_end(given(value) or now, now)
        except InputError as error:
            problems[name] = str(error)
    return problems


def given(value: str) -> str | None:
    """A field's value without surrounding space, or None if it was left blank."""
    return value.strip() or None
