"""What `erase` asks at a terminal: further names, a decision on each conversation, and the typed id."""

from collections.abc import Callable, Mapping, Sequence

import typer
from rich.console import RenderableType

from memdesk_console.cli.common import require_terminal
from memdesk_console.cli.output import complain, show
from memdesk_console.render import erasure
from memdesk_console.render.layout import section
from memdesk_console.render.mentions import conversation, outcomes
from memdesk_store.core.display import counted, one_line
from memdesk_store.core.errors import InputError
from memdesk_store.privacy.erasure import choices
from memdesk_store.privacy.erasure.views import Mention, MentionGroup, Preview

_SHOWN_AT_ONCE = 10  # of one conversation's mentions
_ANSWERS = {"redact-sentence": "sentence", "redact": "redact", "erase": "erase", "keep": "keep"}
_SPELLED_OUT = {"sentence": "redact the [s]entence", "redact": "[r]edact the words", "one": "[o]ne by one"}
_ON_NAMES = "To search for further names or numbers, answer any question as in: +Ada, 07700 900123"
_ON_ALL = 'To give one answer for all that remain, add "all", as in: s all'


class _SearchAgain(Exception):  # noqa: N818 (it is no error)
    """Further names were given, so the preview is out of date."""

    def __init__(self, typed: str) -> None:
        self.names = choices.further_names(typed.removeprefix("+"))


class Questions:
    """Adds a person's answers to `decisions` and `also`."""

    def __init__(
        self,
        preview: Callable[[Mapping[str, str], Sequence[str]], Preview],
        decisions: dict[str, str],
        also: list[str],
    ) -> None:
        self._preview, self._decisions, self._also = preview, decisions, also
        self._asked: set[str] = set()
        self._for_the_rest: str | None = None  # a decision, or "" to leave the rest open

    def until_confirmed(self) -> str:
        """Ask until the id is typed. Returns the token of the preview that was shown last."""
        first = shown = self._preview(self._decisions, self._also)
        require_terminal(
            "Nothing was erased. Pass --yes to erase without being asked, or --dry-run to look first."
        )
        _say(erasure.preview(shown, with_mentions=False), f"\n{_ON_NAMES}")
        while True:
            try:
                if not self._ask_about_mentions(shown):
                    _confirm(shown, in_full=shown.counts != first.counts)
                    return shown.confirm
                known, shown = len(shown.mentions), self._preview(self._decisions, self._also)
                if (new := len(shown.mentions) - known) > 0:
                    _say(f"\nThese decisions bring {counted(new, 'further mention')} to light.")
            except _SearchAgain as further:
                shown = self._search(further.names, shown)

    def _search(self, names: list[str], before: Preview) -> Preview:
        try:
            shown = self._preview(self._decisions, [*self._also, *names])
        except InputError as unusable:  # the answers so far must not be lost to a slip
            complain(str(unusable))
            return self._preview(self._decisions, self._also)
        self._also += names
        _say(f"Found {counted(len(shown.mentions) - len(before.mentions), 'further mention')}.")
        return shown

    def _ask_about_mentions(self, shown: Preview) -> bool:
        """Ask about those that are undecided and new. Returns whether there were any."""
        waiting = [
            (group, new)
            for group, mentions in choices.grouped(shown)
            if (new := [each for each in mentions if each.decision is None and each.id not in self._asked])
        ]
        self._for_the_rest = None
        if len(waiting) > 1:
            _say(_ON_ALL)
        for number, (group, mentions) in enumerate(waiting, 1):
            self._ask_about(group, mentions, f"Conversation {number:,} of {len(waiting):,}")
        return bool(waiting)

    def _ask_about(self, group: MentionGroup, mentions: list[Mention], place: str) -> None:
        while mentions := self._decide(self._for_the_rest, mentions):
            _say(f"\n{place}", conversation(group, mentions, limit=_SHOWN_AT_ONCE))
            decision = self._answer(group, mentions)
            if decision is None:
                for mention in mentions:
                    self._ask_about(group, [mention], place)
                return
            mentions = self._decide(decision, mentions)

    def _answer(self, group: MentionGroup, mentions: list[Mention]) -> str | None:
        """A decision, "" to leave these mentions open, or None to take them one by one."""
        verdicts = {_ANSWERS[verdict]: verdict for verdict in choices.offered(mentions)}
        seen = _SHOWN_AT_ONCE
        while True:
            words = [*verdicts, *["one"] * (len(mentions) > 1), *["more"] * (len(mentions) > seen)]
            listed = ", ".join(_SPELLED_OUT.get(word, f"[{word[0]}]{word[1:]}") for word in words)
            answer = _prompt(f"{listed}, or Enter to [l]eave it open")
            if answer.startswith("+"):
                raise _SearchAgain(answer)
            start = answer.lower().removesuffix(" all").strip() or "leave"
            word = next((word for word in (*words, "leave") if word.startswith(start)), None)
            if word == "one":
                return None
            if word == "more":
                _say(conversation(group, mentions[seen:], limit=_SHOWN_AT_ONCE))
                seen += _SHOWN_AT_ONCE
            elif word and (word != "keep" or (reason := _prompt("Why is it kept"))):
                decision = f"keep: {reason}" if word == "keep" else verdicts.get(word, "")
                if answer.lower().endswith(" all"):
                    self._for_the_rest = decision
                return decision

    def _decide(self, decision: str | None, mentions: list[Mention]) -> list[Mention]:
        """Note a decision on the mentions that it fits, and return the others."""
        if decision is None:
            return mentions
        verdict = decision.partition(":")[0]
        fitting = [each.id for each in mentions if not decision or choices.fits(verdict, each)]
        self._asked.update(fitting)
        if decision:
            self._decisions.update(dict.fromkeys(fitting, decision))
        return [each for each in mentions if each.id not in self._asked]


def _confirm(shown: Preview, *, in_full: bool) -> None:
    if shown.mentions:
        summary = erasure.preview(shown, with_mentions=False) if in_full else erasure.preview_summary(shown)
        _say("", section("What will happen to each mention", outcomes(shown)) or "", "", summary)
    target = one_line(shown.target.id)
    typed = _prompt(f"\nThis cannot be undone. Type {target} to erase it")
    if typed != target and typed.startswith("+"):
        raise _SearchAgain(typed)
    if typed != target:
        raise InputError("That is not the id, so nothing was erased.")


def _say(*blocks: RenderableType) -> None:
    for block in blocks:
        show(block, stderr=True)


def _prompt(question: str) -> str:
    return str(typer.prompt(question, default="", show_default=False, err=True)).strip()
