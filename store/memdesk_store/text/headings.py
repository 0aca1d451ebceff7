"""The headings that a passage stood under in its file. Without them, it could say the opposite."""

import re

from memdesk_store.core.display import one_line

_BRIEF = 30
_SAYS_NOTHING = re.compile(
    r"(?:.*\b(?:memory|memories|index|notes|\w+\.md)\b.*|agents|claude|soul|user)", re.IGNORECASE
)
_WARNS = re.compile(
    r"\b(?:no|not|never|avoid\w*|don['’]?ts?|forbidden|banned|wrong|deprecated|obsolete|anti-?patterns?)\b",
    re.IGNORECASE,
)


def telling(section: str) -> str:
    """Return a section's headings, without a first one that only names the file, such as "Notes"."""
    title, _, inner = section.partition(" > ")
    is_only_a_name = _SAYS_NOTHING.fullmatch(title) and not (warns(title) or title.endswith(":"))
    return inner if is_only_a_name else section


def warns(section: str) -> bool:
    """Return whether a heading plainly turns what is under it into what not to do."""
    return _WARNS.search(section) is not None


def under(section: str, text: str, *, brief: bool = False) -> str:
    """Return a passage with its headings before it. `brief` keeps only the innermost, and those that warn."""
    heading = telling(section)
    if brief:
        *outer, inner = heading.split(" > ")
        heading = " > ".join(one_line(each, _BRIEF) for each in (*filter(warns, outer), inner))
    return f"{heading}{'' if heading.rstrip('*_').endswith((':', '：')) else ':'} {text}" if heading else text
