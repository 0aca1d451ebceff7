"""The flag `reworded`: where a model's merge, or its shorter text, differs in words from its sources.

What is stored has a fixed reason. The words are looked up whenever the flag is shown, so that none of them
outlasts an erasure or a redaction.
"""

from collections.abc import Iterator
from dataclasses import replace

from memdesk_store.core.ids import version_id
from memdesk_store.core.views import Flag, VersionRef
from memdesk_store.memory import sealed
from memdesk_store.storage.db.tables import MemoryRow, VersionRow
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.flags.words import Word, read

_MOST_QUOTED, _LONGEST_QUOTE = 20, 60  # phrases in one flag, and characters in one phrase


def raised(tx: ReadTransaction, memory: MemoryRow, content: MemoryContent) -> list[Flag]:
    """Return the flags to store with a pending version. Later edits copy `absorbs`, but are no merges."""
    if content.is_index or not (
        memory.live and version_id(memory.id, memory.live) in (content.absorbs or ())
    ):
        return []
    return [replace(flag, reason="Its words differ from its sources'.") for flag in _compared(tx, content)]


def with_words(tx: ReadTransaction, content: MemoryContent, flags: list[Flag]) -> list[Flag]:
    """Return a version's flags, with reasons that name the words in which it differs."""
    others = [flag for flag in flags if flag.kind != "reworded"]
    return flags if others == flags else [*others, *_compared(tx, content)]


def _compared(tx: ReadTransaction, content: MemoryContent) -> Iterator[Flag]:
    sources = {ref: sealed.memory_text(tx, ref) or "" for ref in content.absorbs or ()}
    new, in_sources = read(content.text), set[str]()
    kept, senses = {word.key for word in new}, {(word.key, bool(word.denial)) for word in new}
    for ref, source in sources.items():
        old, row = read(source), tx.get(VersionRow, ref)
        other = VersionRef(row.memory, row.number)
        in_sources.update(word.key for word in old)
        if lacked := [word for word in old if word.key not in kept]:
            yield Flag(
                "reworded", f"It lacks these words of a source: {_quoted(source, lacked)}.", other=other
            )
        if turned := [
            word for word in old if word.key in kept and (word.key, bool(word.denial)) not in senses
        ]:
            reason = f"It may gain or lose a “not” on these words of a source: {_quoted(source, turned)}."
            yield Flag("reworded", reason, other=other)
    if added := [word for word in new if word.key not in in_sources]:
        yield Flag("reworded", f"No source has these words: {_quoted(content.text, added)}.")


def _quoted(text: str, words: list[Word]) -> str:
    """Neighbouring words make one phrase."""
    spans: list[tuple[int, int]] = []
    for word in words:
        start, end = spans[-1] if spans else (0, 0)
        if spans and text[end : word.start] in ("", " ", "-") and word.end - start <= _LONGEST_QUOTE:
            spans[-1] = start, word.end
        else:
            spans.append((word.start, word.end))
    phrases = list(dict.fromkeys(f"“{text[start:end]}”" for start, end in spans))
    more = len(phrases) - _MOST_QUOTED
    return ", ".join(phrases[:_MOST_QUOTED]) + (f" and {more:,} more" if more > 0 else "")
