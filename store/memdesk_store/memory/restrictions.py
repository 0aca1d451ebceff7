"""Keeping an agent within what its token allows."""

from collections.abc import Collection, Sequence

from memdesk_store.core.errors import RefusedError
from memdesk_store.core.views import TokenRestrictions
from memdesk_store.memory import subjects
from memdesk_store.storage.db.tables import MemoryRow, VersionRow
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction


def label(what: str, given: str | None, allowed: Sequence[str]) -> str | None:
    """Return a run's agent or project, if the token allows it. A sole allowed one is the default."""
    if given is None and len(allowed) == 1:
        return allowed[0]
    if allowed and given not in allowed:
        raise RefusedError(f"This token is only for the {what} {' or '.join(allowed)}.")
    return given


def check_subject(tx: ReadTransaction, restrictions: TokenRestrictions, subject: str | None) -> None:
    """Refuse a subject, given by internal id, unless the token allows one of their names."""
    if restrictions.subjects and not (
        subject and any(r.id in restrictions.subjects for r in subjects.name_rows(tx, subject))
    ):
        raise RefusedError("This token is only for certain subjects, and that is not one of them.")


def check_name(tx: ReadTransaction, restrictions: TokenRestrictions, name: str | None) -> None:
    """Refuse a subject, given by name, unless the token allows them. They need not be in the store yet."""
    if restrictions.subjects and not (name and subjects.pseudonym(tx, name) in restrictions.subjects):
        check_subject(tx, restrictions, subjects.find(tx, name) if name else None)


def check_scope(restrictions: TokenRestrictions, scope: Collection[str]) -> None:
    """Refuse a scope that is not bound to the token's project and subject: other runs could recall it."""
    if (restrictions.projects and "project" not in scope) or (restrictions.subjects and "user" not in scope):
        raise RefusedError("This memory's scope is wider than the token's, so nothing was saved.")


def check_write(tx: WriteTransaction, version: str) -> None:
    """Refuse a version that the token may not write. Every write of a run passes here, as the last check."""
    if tx.restrictions.projects or tx.restrictions.subjects:
        check_scope(tx.restrictions, tx.require(MemoryContent, version).scope)
        check_subject(tx, tx.restrictions, tx.get(MemoryRow, tx.get(VersionRow, version).memory).subject)
