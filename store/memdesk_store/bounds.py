"""Keeping an agent within what its token allows."""

from collections.abc import Collection, Sequence

from memdesk_store import subjects
from memdesk_store.db.tables import MemoryRow, VersionRow
from memdesk_store.errors import RefusedError
from memdesk_store.transaction import Reading, Writing
from memdesk_store.views import Bounds


def label(what: str, given: str | None, allowed: Sequence[str]) -> str | None:
    """A run's agent or project. Where the token allows only one, it can be left out."""
    if given is None and len(allowed) == 1:
        return allowed[0]
    if allowed and given not in allowed:
        raise RefusedError(f"This token is only for the {what} {' or '.join(allowed)}.")
    return given


def check_subject(tx: Reading, bounds: Bounds, subject: str | None) -> None:
    """By any of the subject's names."""
    if bounds.subjects and not (
        subject and any(r.id in bounds.subjects for r in subjects.name_rows(tx, subject))
    ):
        raise RefusedError("This token is only for certain subjects, and that is not one of them.")


def check_name(tx: Reading, bounds: Bounds, name: str | None) -> None:
    """For a subject who may not be in the store yet."""
    if bounds.subjects and not (name and subjects.pseudonym(tx, name) in bounds.subjects):
        check_subject(tx, bounds, subjects.find(tx, name) if name else None)


def check_scope(bounds: Bounds, scope: Collection[str]) -> None:
    """What it changes must be bound to its project and subject, or runs beyond them could recall it."""
    if (bounds.projects and "project" not in scope) or (bounds.subjects and "user" not in scope):
        raise RefusedError("This memory's scope is wider than the token's, so nothing was saved.")


def check_write(tx: Writing, version: str) -> None:
    """The last line: every write of a run passes here, whatever was checked before."""
    if tx.bounds.projects or tx.bounds.subjects:
        check_scope(tx.bounds, tx.field(version, "scope"))
        check_subject(tx, tx.bounds, tx.get(MemoryRow, tx.get(VersionRow, version).memory).subject)
