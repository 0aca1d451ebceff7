"""Masking keys, tokens and passwords in a transcript, which nobody reviews before it is stored."""

import re
from collections.abc import Iterator

from memdesk_store.text.flags.patterns import Passage
from memdesk_store.text.flags.secrets import secrets

MASK = "[secret]"

# What raises no flag, or would have only its first line marked.
_IN_COMMANDS = re.compile(
    r"(-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?s:.*?)(?:-----END [A-Z0-9 ]{1,50}-----|\Z))"
    r"|(mdk_k[0-9a-z]{11}_[0-9a-f]{64})"
    r"|\bcurl\b[^\n]{0,500}? (?:-u ?|--user[ =])['\"]?[\w.@-]{1,64}:(?![$<{\[])([^\s'\"]++)"
    r"|(?:_KEY|TOKEN|SECRET|_PASS|PASSWORD|_PAT)['\"]? ?[=:] ?['\"]?"
    r"(?=[\w+/=.-]{0,200}?\d)(\w[\w+/=.-]{11,}+)"
)
# Some formats' patterns take a separator along with the token, and some match only its start.
_SEPARATORS = " \t\n'\"=:"
_REST = re.compile(r"(?:\.?[A-Za-z0-9_+/=~-]++)++")


def masked(text: str) -> str:
    """Return the text with each secret replaced. Masking it again changes nothing."""
    pieces, position = list[str](), 0
    for start, end in sorted(_spans(text)):
        if start >= position:
            pieces += [text[position:start], MASK]
        position = max(position, end)
    return "".join(pieces) + text[position:]


def _spans(text: str) -> Iterator[tuple[int, int]]:
    yield from (found.span(found.lastindex or 0) for found in _IN_COMMANDS.finditer(text))
    for _, span in secrets(Passage(text)):
        found = text[span.start : span.end]
        end = span.start + len(found.rstrip(_SEPARATORS))
        rest = _REST.match(text, end)
        yield span.end - len(found.lstrip(_SEPARATORS)), rest.end() if rest else end
