"""Reading text through the escapes of JSON and HTML, and the quotation marks of e-mail."""

import html
import json
import re
from bisect import bisect_right
from typing import NamedTuple

# Each alternative begins with one plain character, which lets the search skip quickly to the next of those.
_SLASHES = r"\\\\*"
_CODE = "(u[0-9a-fA-F]{4})"
_JSON = rf"{_SLASHES}(?:(u[dD][89abAB][0-9a-fA-F]{{2}}){_SLASHES}{_CODE}|{_CODE}|[nrt])"
_ESCAPE = re.compile(rf"{_JSON}|&#?[0-9A-Za-z]{{1,8}};|>(?<=\n>) ?(?:> ?)*")


class Unescaped(NamedTuple):
    """A text with its escapes decoded. It has the same lines as the original."""

    text: str
    ends: list[int]  # where each decoded escape ends in `text`
    shifts: list[int]  # how much shorter than the original `text` is, up to each of those ends

    def in_original(self, position: int) -> int:
        passed = bisect_right(self.ends, position)
        return position + (self.shifts[passed - 1] if passed else 0)


def unescape(text: str) -> Unescaped:
    ends: list[int] = []
    shifts: list[int] = []

    def decoded(escape: re.Match[str]) -> str:
        if escape[0].startswith("&"):
            plain = html.unescape(escape[0])
        else:
            plain = json.loads('"' + "".join(f"\\{code}" for code in escape.groups() if code) + '"')
        plain = plain.replace("\n", " ") or " "
        shifts.append((shifts[-1] if shifts else 0) + len(escape[0]) - len(plain))
        ends.append(escape.end() - shifts[-1])
        return plain

    return Unescaped(_ESCAPE.sub(decoded, text), ends, shifts)
