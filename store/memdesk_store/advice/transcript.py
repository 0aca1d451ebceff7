"""A run's conversation as the model is shown it, a stretch at a time, and finding a quotation in it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from memdesk_store.core.vocabulary import EvidenceSource
from memdesk_store.memory import sealed
from memdesk_store.storage.db.tables import RunRow, StepRow
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text import replies
from memdesk_store.text.masking import masked
from memdesk_store.text.own_words import own_words
from memdesk_store.text.support import sentences
from memdesk_store.text.tokenizer import terms

STRETCH = 3_000  # characters, so that a call fits the 4,096 tokens that local servers often allow
MOST_OF_AN_ANSWER, MOST_OF_A_TOOL = 400, 1_000
MOST_EVIDENCE = 1_000
_LEAST_QUOTED = 3  # letters or digits, unless they are a whole sentence

_OUR_BLOCK = re.compile(r"<memories>.*?(?:</memories>|\Z)", re.DOTALL)
_READS_THE_WEB = re.compile(r"web|fetch|brows|http|url|crawl|scrape", re.IGNORECASE)
_READS_MEMORY = re.compile(r"memdesk|memor(y|ies)|recall", re.IGNORECASE)
_WORD = re.compile(r"[^\W_\u2e80-\U0010ffff]+|[^\W_]")  # Chinese is read by the character


@dataclass(frozen=True)
class Turn:
    """A step, or a part of a long one."""

    step: StepRow
    role: str
    text: str
    source: EvidenceSource | None  # None for the agent's own words, which are evidence of nothing


class Position(NamedTuple):
    """How far a run has been read."""

    steps: int
    characters: int  # of the step after those


class Quotation(NamedTuple):
    """The whole sentences in which a quotation stands, so that no "not" can be cut from it."""

    turn: Turn
    text: str
    question: str = ""  # what the agent had said last

    @property
    def is_short_reply(self) -> bool:
        """Whether it is like "Yes" or "42", which many a text has in it by chance."""
        return replies.is_short(self.text)


def spoken(tx: ReadTransaction, run: str) -> list[StepRow]:
    """Return a run's messages, tool calls and outputs, in an order that later steps only add to."""
    steps = (step for step in tx.having(StepRow, "run", run) if step.kind not in ("recall", "write"))
    return sorted(steps, key=place_of)


def place_of(step: StepRow) -> tuple[int, int, str]:
    """Return what puts steps in the order in which they were recorded."""
    return step.created_seq, step.mark or 0, step.id


def stretch(
    tx: ReadTransaction, steps: list[StepRow], start: Position, length: int = STRETCH
) -> tuple[list[Turn], Position]:
    """Return the turns that the next call takes, and where they end."""
    before = _turn(tx, steps[start.steps - 1]) if start.steps and not start.characters else None
    turns = [before] if before and before.source is None else []  # the question that they may answer
    room, skipped = length, start.characters
    for number, step in enumerate(steps[start.steps :], start.steps):
        if (turn := _turn(tx, step)) and (text := turn.text[skipped:]):
            if len(text) > room < length:
                return turns, Position(number, skipped)
            if len(text) > room:
                ends = [end for _, end in sentences(text[:room])[:-1] if end > room // 2]
                cut = ends[-1] if ends else room
                return [*turns, Turn(step, turn.role, text[:cut], turn.source)], Position(
                    number, skipped + cut
                )
            turns.append(Turn(step, turn.role, text, turn.source))
            room -= len(text)
        skipped = 0
    return turns, Position(len(steps), 0)


def shown(turns: list[Turn]) -> str:
    """Return the turns one to a line, so that no text can pass for another speaker's."""
    return "\n".join(f"{turn.role}: {' '.join(turn.text.split())}" for turn in turns)


def find(quote: str, turns: list[Turn], claim: str = "") -> Quotation | None:
    """Return where a user or a tool said these very words, whatever their case and punctuation.

    If both did, it counts as the tool's, which is trusted less. Of several replies such as "Yes", it is the
    one whose question has most in common with the `claim` that is drawn from it.
    """
    wanted, about = _words(quote.removeprefix("user:").removeprefix("tool:")), set(terms(claim))
    found: list[tuple[bool, int, Quotation]] = []
    question = ""
    for turn in turns if wanted else ():
        if turn.source is None:
            question = turn.text
        elif quotation := next(_quotations(wanted, turn), None):
            shared = about.intersection(terms(f"{question * quotation.is_short_reply} {quotation.text}"))
            found.append((turn.source != "user", len(shared), quotation._replace(question=question)))
    return max(found, key=lambda each: each[:2])[2] if found else None


def source_of(tool: str) -> EvidenceSource:
    """Return what a tool's result counts as, by the tool's name."""
    return "web" if _READS_THE_WEB.search(tool) else "tool"


def _words(text: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(text)]


def _quotations(wanted: list[str], turn: Turn) -> Iterator[Quotation]:
    words, said, spans = list(_WORD.finditer(turn.text)), _words(turn.text), sentences(turn.text)
    for first in (n for n in range(len(said)) if said[n : n + len(wanted)] == wanted):
        start, end = words[first].start(), words[first + len(wanted) - 1].end()
        around = [span for span in spans if span[0] < end and span[1] > start]
        margin = max(MOST_EVIDENCE - (end - start), 0) // 2
        left = max(min([start, *(span[0] for span in around)]), start - margin)
        right = min(max([end, *(span[1] for span in around)]), end + margin)
        text = turn.text[left:right].strip()
        if sum(map(len, wanted)) >= _LEAST_QUOTED or _words(text) == wanted:
            yield Quotation(turn, text)


def _turn(tx: ReadTransaction, step: StepRow) -> Turn | None:
    """None for a step that is not sent: a prompt of no user's, a tool's recall, or one without words."""
    content = sealed.step(tx, step.id)
    text, name = _OUR_BLOCK.sub("", content.text or "").strip(), content.name or "user"
    if not text or content.verbatim:
        return None
    if step.kind == "output" or (step.kind, name) == ("message", "assistant"):
        return Turn(step, "assistant", masked(text)[-MOST_OF_AN_ANSWER:], None)
    if step.kind == "tool_call" or name == "tool":
        result = Turn(step, "tool", masked(text)[:MOST_OF_A_TOOL], source_of(name))
        return None if _READS_MEMORY.search(name) else result
    if name != "user" or _is_subagents(tx, tx.get(RunRow, step.run)) or not (text := own_words(text)):
        return None
    return Turn(step, "user", masked(text), "user")


def _is_subagents(tx: ReadTransaction, run: RunRow) -> bool:
    """A store of format 0001 has the prompts to Claude Code's subagents under the name "user"."""
    return bool(run.parent and run.locator) and tx.actor(run.agent).name.startswith("claude-code/")
