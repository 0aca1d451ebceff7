"""Finding the words of a run that an entry rests on."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from sqlmodel import col

from memdesk_store.advice.transcript import source_of
from memdesk_store.core.vocabulary import EvidenceSource
from memdesk_store.memory import sealed
from memdesk_store.storage.db.tables import RunRow, StepRow
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.flags.evidence import support, supporting
from memdesk_store.text.own_words import own_words

_STEPS, _CHARACTERS_READ, _CHARACTERS_QUOTED = 10, 4_000, 1_000
_LEAST_SUPPORT = 0.25
_SENTENCE_END = re.compile(r"[.!?](?=\s)|[。！？\n]")


def added(
    said: Iterable[tuple[str, EvidenceSource]], content: MemoryContent, live: MemoryContent | None
) -> MemoryContent:
    """Return the content with the passage that best supports its new lines, if a run has `heard` one."""
    approved = set(live.text.splitlines()) if live else set()
    new = "\n".join(line for line in content.text.splitlines() if line not in approved)[:_CHARACTERS_READ]
    quoted = [(_passage(new, text), source) for text, source in said]
    best = max(quoted, key=lambda each: (support(new, each[0]), each[1] == "user"), default=None)
    if best is None or support(new, best[0]) < _LEAST_SUPPORT:
        return content
    return replace(content, evidence=best[0], evidence_from=best[1])


def heard(tx: ReadTransaction, run: RunRow) -> Iterator[tuple[str, EvidenceSource]]:
    """Yield what the user and the tools said last. The agent's own words are no evidence."""
    of_run = StepRow.run == run.id, col(StepRow.kind).in_(["message", "tool_call"])
    for step in tx.where(StepRow, *of_run, order=[col(StepRow.created_seq).desc()], limit=_STEPS):
        said = sealed.step(tx, step.id)
        if said.text and (step.kind == "tool_call" or said.name in ("user", "tool")):
            if step.kind == "message" and said.name == "user":
                yield own_words(said.text)[:_CHARACTERS_READ], "user"
            else:
                yield said.text[:_CHARACTERS_READ], source_of(said.name or "tool")


def _passage(claim: str, text: str) -> str:
    """Whole sentences, from the first that supports the claim to the last."""
    if not (spans := supporting(claim, text)):
        return ""
    ends = [found.end() for found in _SENTENCE_END.finditer(text)]
    start = max((end for end in ends if end <= spans[0].start), default=0)
    stop = min((end for end in ends if end >= spans[-1].end), default=len(text))
    return text[start:stop].strip()[:_CHARACTERS_QUOTED]
