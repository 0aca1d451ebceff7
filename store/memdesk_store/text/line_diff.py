"""The difference between two files, line by line."""

from difflib import SequenceMatcher

from memdesk_store.core.views import Change


def line_diff(old: str, new: str) -> list[Change]:
    """The lines that differ, with two on each side. An ellipsis stands between stretches that are apart."""
    before, after = old.splitlines(), new.splitlines()
    lines = []
    for stretch in SequenceMatcher(None, before, after).get_grouped_opcodes(2):
        lines.append(Change("same", "…"))
        for tag, start, end, new_start, new_end in stretch:
            lines += [Change("same" if tag == "equal" else "removed", line) for line in before[start:end]]
            lines += [Change("added", line) for line in after[new_start:new_end] if tag != "equal"]
    return [piece for line in lines[1:] for piece in (Change("same", "\n"), line) if piece.text][1:]
