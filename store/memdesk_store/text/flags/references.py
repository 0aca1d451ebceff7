"""The files, symbols and scripts that a text names as if they existed, and its links to other memories."""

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
_TOKEN = re.compile(r"[\w@~$%*{}<>\[\]./\\:+=…\xc0-\u024f-]{3,300}", re.ASCII)
_PATH = re.compile(r"(?!.*\.\.\.)(?:[A-Za-z]:)?[\w@./\\+-]*\w[/\\]?", re.ASCII)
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
    r"(?<![a-z])(?:foo|bar|baz|xx+|yyyy|nn+|example|sample|your|my|some|path/to|name)(?![a-z])|\w\.\.",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])[*)]*\s+(?=[^a-z])|[。；]|\n(?=\s*(?:[-*+#|>]|\d+[.)]|\n))")
_NAME = re.compile(r"`[^`\s]+`|(?<!\S)\S*\w[/_]\w\S*", re.ASCII)
_REACH = 250  # characters of a sentence that are read on each side of a name
# The sentence itself says that the thing is gone, or is to be avoided.
_GONE = re.compile(
    r"\b(?:(?:delet|remov|renam|replac|retir|supersed|deprecat|archiv|migrat|consolidat|merg|mov)ed|dropped"
    r"|gone|no longer|formerly|former|previously|used to be|the old|obsolete|dead"
    r"|(?:not|never) exist\w*|there is no|instead of|replaces|supersedes|split (?:from|out|into)|folded"
    r"|absorbed|reverted)\b|n't exist|删|移除|废弃|退役|改名|重命名|迁移|旧|不再|削除|廃止"
    r"|удал|переимен|eliminad|removid|supprim|entfernt|gelöscht",
    re.IGNORECASE,
)
# The sentence may be about something that is planned, made on demand, or kept elsewhere.
_ELSEWHERE = re.compile(
    r"\b(?:(?:creat|generat|sav|produc|propos|scaffold)(?:e[ds]?|ing)|add|writes?|written|emits?|outputs?|plan"
    r"|planned|suggested|consider|new|will|would|could|todo|future|next|missing|e\.g|example|such as"
    r"|repo|repos|repository|upstream|branch|fork|sibling|library|remote|locally|PR|\w*ignored"
    r"|untracked|uncommitted|temp|scratch)\b|\[ \]|新|计划|待|作成|予定",
    re.IGNORECASE,
)


class Reference(NamedTuple):
    """Something that a text names."""

    kind: Literal["path", "symbol", "script"]
    name: str
    span: Span
    is_certain: bool  # nothing around it suggests that it is planned, or somewhere else
    runner: str = ""  # of a script: "package", "make" or "just"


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
    """Yield what a text names, but for placeholders and what it says is gone."""
    fenced = [match.span() for match in _FENCED.finditer(text)]
    for kind, name, (start, end), runner in _named(text, fenced):
        before = _SENTENCE_END.split(text[max(start - _REACH, 0) : start])[-1]
        after = _SENTENCE_END.split(text[end : end + _REACH])[0]
        said = _NAME.sub(" ", f"{before} {after}")
        is_changed = re.match(r"[`*\s]*(?:→|->|=>)", after)
        if not (_GONE.search(said) or is_changed):
            is_doubtful = _ELSEWHERE.search(said) or _PLACEHOLDER.search(name)
            yield Reference(kind, name, Span(start, end), not is_doubtful, runner)


def _named(
    text: str, fenced: list[tuple[int, int]]
) -> Iterator[tuple[Literal["path", "symbol", "script"], str, tuple[int, int], str]]:
    code = [match.span(1) for match in _CODE.finditer(_FENCED.sub(_blank, text))]
    in_code = {start for start, _ in code}
    for match in _TOKEN.finditer(text):
        token = _PLACE_IN_FILE.sub("", match[0].rstrip(".:"))
        start = match.start()
        if token.startswith("[") and token.endswith("]"):
            continue  # a link's title; its target follows
        if token.startswith("**"):
            token, start = _PLACE_IN_FILE.sub("", token.strip("*:")), start + 2
        is_folder = "/" in token and (token.endswith("/") or start in in_code)
        if _PATH.fullmatch(token) and (_SUFFIX.search(token) or is_folder):
            yield "path", token, (start, start + len(token)), ""
    for start, end in code:
        symbol = _SYMBOL.fullmatch(text, start, end)
        if symbol and (symbol[2] or _COMPOUND.search(symbol[1])):
            yield "symbol", symbol[1], symbol.span(1), ""
    for script in _SCRIPT.finditer(text):
        is_shown_as_code = script.start() in in_code or any(
            start < script.start() < end and text[script.start() - 1] == "\n" for start, end in fenced
        )
        if is_shown_as_code or " run " in script[0]:
            runner = next(name for name in ("package", "make", "just") if script[name])
            is_plain = runner == "package" and " run " not in script[0]  # may be a command of the tool's own
            yield "script", script["name"], script.span("name"), f"{runner}?" if is_plain else runner


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])
