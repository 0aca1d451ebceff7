"""The parts of sealed records that are read most. None of these fails for a record that has been erased."""

from memdesk_store.core.ids import version_id
from memdesk_store.core.vocabulary import ScopeLabel
from memdesk_store.storage.db.tables import MemoryColumns
from memdesk_store.storage.records import MemoryContent, RunContent, StepContent
from memdesk_store.storage.transaction import ReadTransaction


def version_ids(memory: MemoryColumns) -> list[str]:
    """Return the ids under which a memory's versions are sealed, oldest first."""
    return [version_id(memory.id, number) for number in range(1, memory.latest + 1)]


def memory_text(tx: ReadTransaction, version: str) -> str | None:
    """Return the text of one version of a memory."""
    content = tx.read(MemoryContent, version)
    return content.text if content else None


def is_retraction(tx: ReadTransaction, version: str) -> bool:
    """Return whether a version proposes to take its memory out of recall. An erased one does not."""
    content = tx.read(MemoryContent, version)
    return bool(content and content.retraction)


def scope(tx: ReadTransaction, version: str) -> dict[ScopeLabel, str]:
    """Return the labels that a version is bound to. An erased one has none."""
    content = tx.read(MemoryContent, version)
    return content.scope if content else {}


def run_labels(tx: ReadTransaction, run_id: str | None) -> RunContent:
    """Return a run's label, project and so on. All are None if it was erased, or if there is no run."""
    return tx.read(RunContent, run_id) or _NO_LABELS


def step(tx: ReadTransaction, step_id: str) -> StepContent:
    """Return a step's text, name and so on. All are None if it was erased."""
    return tx.read(StepContent, step_id) or _NO_STEP


_NO_LABELS, _NO_STEP = RunContent(), StepContent()
