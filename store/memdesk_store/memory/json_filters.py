"""The `filters` of a recall, a list or a search: conditions on a version's metadata, kind and date.

Metadata is sealed, so each candidate is unsealed and tested. `filters` has those that SQL can answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from memdesk_store.core import conditions, inputs
from memdesk_store.core.canonical import timestamp
from memdesk_store.core.errors import InputError
from memdesk_store.core.ids import Ref, version_id
from memdesk_store.core.vocabulary import KINDS
from memdesk_store.memory import scopes, subjects
from memdesk_store.storage.db.tables import SealedRow, VersionRow
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.transaction import ReadTransaction

RESERVED = ("kind", "since", "until", "metadata")
"""Any other name is a key of the metadata. These too can be, within "metadata"."""

_JOINERS = {"AND": '{"$and": [...]}', "OR": '{"$or": [...]}', "NOT": '{"$not": {"$or": [...]}}'}


@dataclass(frozen=True)
class Filter:
    """A filter that has been checked."""

    logged: dict[str, Any]  # as it was given, but with days as exact times, which mean the same to any reader
    test: conditions.Test

    def keeps(self, tx: ReadTransaction, version_ids: Sequence[str]) -> set[str]:
        """Return those of a batch of versions that pass. An erased one does not."""
        firsts = {each: version_id(Ref.parse(each).id, 1) for each in version_ids}
        written = {row.id: row.created_at for row in tx.peek(VersionRow, {*firsts, *firsts.values()})}
        return {
            row.id
            for row in tx.peek(SealedRow, version_ids)
            if not row.erased
            and (content := tx.open(MemoryContent, row))
            and self.test(_fields(tx, content, written[firsts[row.id]], written[row.id]))
        }


def parse(filters: object, now: datetime) -> Filter | None:
    """Check a caller's filter. Returns None for one that sets no condition."""
    if filters is None or not (given := inputs.json_object(_with_times_as_text(filters), "filter")):
        return None
    _check_spelling(given)
    logged, tested = _settled(given, now)
    return Filter(logged, conditions.parse(tested, conditions.OPERATORS))


def _with_times_as_text(value: object, depth: int = inputs.MAX_METADATA_NESTING) -> object:
    if isinstance(value, datetime):
        return timestamp(inputs.moment(value, value))
    if isinstance(value, dict) and depth:
        return {name: _with_times_as_text(inner, depth - 1) for name, inner in value.items()}
    if isinstance(value, list | tuple) and depth:
        return [_with_times_as_text(inner, depth - 1) for inner in value]
    return value


def _check_spelling(given: dict[str, Any]) -> None:
    """Refuse mem0's operators, which have no "$". They would be taken for keys, and match nothing."""
    for name, value in given.items():
        inner = [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]
        if name in _JOINERS and inner:
            raise InputError(f"A filter has no {name}. Write {_JOINERS[name]}.")
        is_key = not name.startswith("$")
        if is_key and name != "metadata" and isinstance(value, dict):
            for bare in (key for key in value if f"${key}" in conditions.OPERATORS):
                raise InputError(
                    f'Write "${bare}" for the operator "{bare}", or "{name}.{bare}" for a key of that name.'
                )
        if name in ("$and", "$or", "$not") or (is_key and isinstance(value, dict)):
            for each in inner:
                _check_spelling(each)


def _settled(given: object, now: datetime) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return a filter as it is logged, and as a condition on `_fields`."""
    if not isinstance(given, dict):
        raise InputError("Each filter within $and, $or or $not must be a JSON object.")
    logged, tested = dict(given), dict(given)
    for name, value in given.items():
        if name in ("since", "until"):
            read, comparison = (
                (inputs.period_start, "$gte") if name == "since" else (inputs.period_end, "$lt")
            )
            bound = timestamp(read(value, now))
            logged[name], tested[name] = value if inputs.span(value) else bound, {comparison: bound}
        elif name == "kind" and not isinstance(value, dict | None) and value not in KINDS:
            raise InputError(
                f"The kind {value!r} is not one of: {', '.join(KINDS)}. "
                'To filter by metadata of that name, write {"metadata": {"kind": ...}}.'
            )
        elif name == "$not":
            logged[name], tested[name] = _settled(value, now)
        elif name in ("$and", "$or") and isinstance(value, list):
            inner = [_settled(each, now) for each in value]
            logged[name], tested[name] = [each for each, _ in inner], [each for _, each in inner]
    if "since" in tested and "until" in tested and tested["since"]["$gte"] >= tested["until"]["$lt"]:
        raise InputError("The period ends before it begins.")
    return logged, tested


def _fields(
    tx: ReadTransaction, content: MemoryContent, first: datetime, written: datetime
) -> dict[str, Any]:
    """What a filter can name. Metadata hides the fields before it, which are mem0's."""
    user = scopes.current(tx, content.scope).get("user")
    return {
        "user_id": subjects.display_name(tx, user),
        "created_at": timestamp(first),
        "updated_at": timestamp(written),
        **content.tags,
        **(content.metadata or {}),
        "metadata": content.metadata or {},
        "kind": content.kind,
        "since": timestamp(written),
        "until": timestamp(written),
    }
