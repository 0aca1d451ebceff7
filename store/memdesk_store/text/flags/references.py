"""The files, symbols and scripts that a text names, and its links to other memories."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple
from urllib.parse import unquote

from memdesk_store.core.views import Span

_FENCED = re.compile(r"^[ \t]*```.*?(?:^[ \t]*```|\Z)", re.MULTILINE | re.DOTALL)
_CODE = re.compile(r"`([^`\n]{1,300})`")
_LINK = re.compile(
    r"\[\[([^\[\]|#\n]{1,200})(?:[|#][^\[\]\n]{0,200})?\]\]"
    r"|\]\(<?([^()<>#:\n]{1,300}\.md)(?:#[^)\n]{0,200})?>?\)"
)
_ROUTE = r"(?<=/)(?:\([\w-]+\)|\[[\w-]+\])(?=/)"  # a folder as web frameworks name it: (shop) or [id]
_TOKEN = re.compile(rf"(?:[\w@~$%*{{}}<>\[\]./\\:+=…\xc0-\u024f-]|{_ROUTE}){{3,300}}+", re.ASCII)
_PATH = re.compile(rf"(?!.*\.\.\.)(?:[A-Za-z]:)?(?:[\w@./\\+-]|{_ROUTE})*\w[/\\]?", re.ASCII)
_PLACE_IN_FILE = re.compile(r"(?<=\w)(?::L?\d[\d:,-]*|::?[A-Za-z_][\w:.]*)$")
_SUFFIX = re.compile(r"\w\.[A-Za-z][A-Za-z0-9]{0,7}$")
_SYMBOL = re.compile(r"(?:[A-Za-z_]\w*(?:\.|::|#))*([A-Za-z_]\w{3,})(\(.*\))?", re.ASCII)
_COMPOUND = re.compile(r"[a-z0-9][A-Z]|[A-Za-z0-9]_[A-Za-z]")
_SCRIPT = re.compile(
    r"(?<![\w-])(?:(?P<package>(?:npm|pnpm|yarn|bun) run|pnpm|yarn)|(?P<make>make)|(?P<just>just))"
    r" (?P<name>[a-z][\w:-]*\w)(?![\w:./=*<{-])",
    re.ASCII,
)
_PLACEHOLDER = re.compile(
    r"(?<![a-z])(?:foo|bar|baz|x+|yyyy|nn+|example|sample|your|my|some|path/to|name)(?![a-z])|\w\.\.|\[",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])[*)]*\s+(?=[^a-z])|[。；]|\n(?=\s*(?:[-*+#|>]|\d+[.)]|\n))")
_NAME = re.compile(r"`[^`\s]+`|(?<!\S)\S*\w[/_]\w\S*", re.ASCII)
_LEAD_IN = re.compile(r"^(?:#.*|.*:\**)$", re.MULTILINE)  # a heading, or the line that opens a list
_ARROW = "(?:→|->|=>)"
_REACH = 250  # characters of a sentence that are read on each side of a name
_NEAR = 60  # of those, not counting other names, within which a word is taken to be about the name
# The sentence itself says that the thing is gone.
_GONE = re.compile(
    r"\b(?:(?:delet|remov|renam|replac|retir|supersed|deprecat|archiv|migrat|consolidat|mov|restructur)ed"
    r"|reorgani[sz]ed|renames?|dropped|gone|no longer|formerly|previously|used to be|obsolete|dead code"
    r"|(?:not|never) exist\w*|split (?:out|into)|merged into|folded|absorbed|reverted)\b|n't exist"
    r"|删|移除|废弃|退役|改名|重命名|迁移|旧|不再|削除|廃止"
    r"|удал|переимен|eliminad|removid|supprim|entfernt|gelöscht",
    re.IGNORECASE,
)
# These say so only of what follows them.
_GONE_NEXT = re.compile(
    r"\b(?:former|the old|there is no|instead of|replaces|supersedes|split from)\b|~~\S", re.IGNORECASE
)
# The sentence may be about something that is planned, made on demand, or kept elsewhere.
_ELSEWHERE = re.compile(
    r"\b(?:(?:creat|generat|sav|produc|propos|scaffold)(?:e[ds]?|ing)|add|writes?|written|emits?|outputs?|plan"
    r"|planned|suggested|consider|new|will|would|could|todo|future|next|missing|e\.g|example|such as"
    r"|repo|repos|repository|upstream|branch|fork|sibling|library|remote|locally|PR|\w*ignored"
    r"|untracked|uncommitted|temp|temporary|scratch)\b|\[ \]|新|计划|待|作成|予定",
    re.IGNORECASE,
)


class Reference(NamedTuple):
    """Something that a text names."""

    kind: Literal["path", "words", "symbol", "script"]  # words with a slash between them may be a folder
    name: str
    span: Span
    runner: str = ""  # of a script: "package", "make" or "just"
    may_be_built_in: bool = False  # as in `yarn add`, which is no script


class Link(NamedTuple):
    """A link as `[[name]]`, or as `[title](file.md)`."""

    target: str
    span: Span  # of the target
    is_wiki: bool


def links_in(text: str) -> Iterator[Link]:
    """Yield a text's links to Markdown files, but for those that it shows as code."""
    prose = _CODE.sub(_blank, _FENCED.sub(_blank, text))
    for match in _LINK.finditer(prose):
        group = match.lastindex or 0
        target = text[slice(*match.span(group))]
        if group == 2 or not re.search(r"""^[\s\d:.]|[$"',=<>]""", target):  # not a shell test or a list
            yield Link(unquote(target).strip(), Span(*match.span(group)), group == 1)


def references_in(text: str) -> Iterator[Reference]:
    """Yield the paths that a text names, and the symbols and scripts that it shows as code."""
    fenced = [match.span() for match in _FENCED.finditer(text)]
    code = [match.span(1) for match in _CODE.finditer(_FENCED.sub(_blank, text))]
    in_code = {start for start, _ in code}
    for match in _TOKEN.finditer(text):
        if "." not in match[0] and "/" not in match[0]:
            continue
        token, start = _PLACE_IN_FILE.sub("", match[0].rstrip(".:")), match.start()
        if token.startswith("[") and token.endswith("]"):
            continue  # a link's title; its target follows
        if token.startswith("**"):
            token, start = _PLACE_IN_FILE.sub("", token.strip("*:")), start + 2
        is_folder = "/" in token and (token.endswith("/") or start in in_code)
        is_path = _SUFFIX.search(token) or is_folder
        if _PATH.fullmatch(token) and (is_path or "/" in token):
            yield Reference("path" if is_path else "words", token, Span(start, start + len(token)))
    for start, end in code:
        symbol = _SYMBOL.fullmatch(text, start, end)
        if symbol and (symbol[2] or _COMPOUND.search(symbol[1])):
            yield Reference("symbol", symbol[1], Span(*symbol.span(1)))
    for script in _SCRIPT.finditer(text):
        is_shown_as_code = script.start() in in_code or any(
            start < script.start() < end and text[script.start() - 1] == "\n" for start, end in fenced
        )
        if is_shown_as_code or " run " in script[0]:
            runner = next(name for name in ("package", "make", "just") if script[name])
            is_plain = runner == "package" and " run " not in script[0]
            yield Reference("script", script["name"], Span(*script.span("name")), runner, is_plain)


def is_said_to_be_gone(text: str, reference: Reference) -> bool:
    """Return whether the text itself says that the thing is gone, or is to be avoided."""
    before, after = _sentence_around(text, reference.span)
    ahead, behind = _without_names(before)[-_NEAR:], _without_names(after)[:_NEAR]
    is_changed = re.match(rf"[`*\s]*{_ARROW}", after)
    return bool(is_changed or _GONE.search(f"{ahead} {behind}") or _GONE_NEXT.search(ahead))


def is_said_to_be_here(text: str, reference: Reference) -> bool:
    """Return whether nothing suggests that the thing is a placeholder, is planned, or is somewhere else."""
    before, after = _sentence_around(text, reference.span)
    lead_in = "".join(_LEAD_IN.findall(text, 0, reference.span.start)[-1:])
    return not (
        _ELSEWHERE.search(_without_names(f"{lead_in} {before} {after}"))
        or _PLACEHOLDER.search(reference.name)
        or re.search(rf"{_ARROW}[`*\s]*$", before)
    )


def _sentence_around(text: str, span: Span) -> tuple[str, str]:
    before, after = text[max(span.start - _REACH, 0) : span.start], text[span.end : span.end + _REACH]
    return _SENTENCE_END.split(before)[-1], _SENTENCE_END.split(after)[0]


def _without_names(words: str) -> str:
    return " ".join(_NAME.sub(" ", words).split())


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])
