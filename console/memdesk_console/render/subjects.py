"""A merge of two subjects."""

from rich.console import RenderableType

from memdesk_console.render.layout import bullet, fields, lines, listed, paragraphs, section
from memdesk_console.render.memories import memory_brief
from memdesk_console.render.words import dim, joined, line
from memdesk_store.core.display import counted
from memdesk_store.privacy.subject_list import Subject
from memdesk_store.privacy.subject_merging import SubjectMerge, effects


def subject_merge(merge: SubjectMerge) -> RenderableType:
    """Both subjects, and what merging does to their records."""
    return paragraphs(
        fields(
            ("Keep", _held(merge.keep)),
            ("Other", _held(merge.other)),
            ("All ids", joined(*map(line, merge.names), by=", ")),
        ),
        lines(*(bullet(line(effect)) for effect in effects(merge))),
        section("Kept without a key", listed(merge.unkeyed, memory_brief)),
    )


def _held(subject: Subject) -> RenderableType:
    counts = f"{counted(subject.memories, 'memory', 'memories')}, {counted(subject.runs, 'run')}"
    return joined(line(subject.subject), dim(counts))
