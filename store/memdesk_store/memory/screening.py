"""Flagging a version: by its own text, and by comparison with similar memories."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core.views import Actor, Flag, Span, VersionRef
from memdesk_store.core.vocabulary import (
    CHECKED_FLAGS,
    GRAVE_FLAGS,
    PARTS,
    REVIEWED_LAYERS,
    SHOWN,
    FlagKind,
    Layer,
)
from memdesk_store.memory import merge_flags, scopes, sealed, similarity
from memdesk_store.memory.policy.current import in_force
from memdesk_store.memory.policy.document import Facts
from memdesk_store.storage.db.prepared import Prepared
from memdesk_store.storage.db.tables import (
    LineageRow,
    MemoryRow,
    MemoryUseRow,
    RunRow,
    SealedRow,
    StepRow,
    VersionRow,
)
from memdesk_store.storage.records import MemoryContent, NewerFlags
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction
from memdesk_store.text.flags import analysis as analyses
from memdesk_store.text.flags import examine, likeness, parts

RISK: dict[FlagKind, int] = {
    "secret": 100,
    "instruction": 90,
    "overtaken": 65,
    "conflict": 60,
    "wide_scope": 50,
    "unsupported": 50,
    "one_off": 45,
    "untrusted": 40,
    "outdated": 35,
    "rejected_before": 30,
    "personal": 25,
    "broken_link": 10,
    "reworded": 5,
    "echo": 4,
    "duplicate": 2,
}
RETRACTION_RISK = 70  # an agent says that a live memory is wrong
_RECALLS_SEARCHED = 20
_LAST_RECALLS = (
    sa.select(col(StepRow.id))
    .where(col(StepRow.run) == sa.bindparam("run"), col(StepRow.kind) == "recall")
    .order_by(col(StepRow.created_seq).desc())
    .limit(_RECALLS_SEARCHED)
)
_LAST_RECALLED = Prepared(
    sa.select(col(MemoryUseRow.version), col(MemoryUseRow.how)).where(
        col(MemoryUseRow.step).in_(_LAST_RECALLS)
    )
)


@dataclass(frozen=True)
class Screened:
    """A version's flags, the weightiest first, with their total weight."""

    flags: list[Flag]
    risk: int
    twin_of: str | None = None  # the first memory in its layer and scope that said the same


def prepare(tx: ReadTransaction, layer: Layer, content: MemoryContent, run: str, expires: bool) -> None:
    """Do the costly part of `screen` in a snapshot, for the write that takes over `tx.analyses`."""
    is_first = not tx.analyses  # each text of a write changes the index that the next is compared with
    analysis = tx.analyses.setdefault(content.text, analyses.Analysis(content.text))
    examine.examine(_claim(tx, layer, content, run, expires), analysis)
    analysis.profile()
    if is_first:
        similarity.compare(tx, content.scope, analysis, "recent")


def screen(
    tx: WriteTransaction,
    memory_id: str,
    layer: Layer,
    content: MemoryContent,
    run: str | None,
    author: Actor,
    expires_at: datetime | None,
    parents: Sequence[str] = (),
) -> Screened:
    """Return the flags of a version that is being written. Notes get none until scanned or promoted."""
    if layer not in REVIEWED_LAYERS:
        return Screened([], 0)
    if content.retraction:
        return Screened([], RETRACTION_RISK)
    analysis = tx.analyses.setdefault(content.text, analyses.Analysis(content.text))
    flags = _own_flags(tx, layer, content, analysis, run, expires_at)
    for memory in tx.having(MemoryRow, "id", memory_id) if content.absorbs else ():
        flags += merge_flags.raised(tx, memory, content)
    if author.kind == "import" and similarity.is_full(tx):
        return weighed(flags, None)
    # A proposal that a rule may approve without review is compared with older memories too.
    goes_further = author.kind == "agent" and _may_be_approved(tx, content, run, flags)
    absorbed = (
        parents if author.kind == "person" or content.absorbs else ()
    )  # those that it narrows or merges
    near = [
        other
        for other in similarity.related(tx, content.scope, analysis, "further" if goes_further else "recent")
        if other.version.id not in absorbed
        and (other.memory.id != memory_id or other.version.number != other.memory.pending)
        and not _is_a_change(tx, memory_id, content, other)
    ]
    by_run = run if author.kind == "agent" else None
    scope = scopes.scope_id(tx, content.scope) if near else ""
    return _compared(
        tx, flags, near, memory_id, (layer, scope), by_run, None if parents else content.evidence
    )


def screen_again(
    tx: ReadTransaction, memory: MemoryRow, version: VersionRow, content: MemoryContent
) -> Screened:
    """Return the flags of a stored version, against the store as it is now."""
    if content.retraction:
        return Screened([], RETRACTION_RISK)
    analysis = tx.analyses.get(content.text) or analyses.Analysis(content.text)
    flags = _own_flags(tx, memory.layer, content, analysis, version.run, memory.expires_at)
    if memory.layer not in REVIEWED_LAYERS:  # a note may well be a one-off, but it should hold no secret
        return weighed([flag for flag in flags if flag.kind in GRAVE_FLAGS], None)
    if version.number == memory.pending:
        flags += merge_flags.raised(tx, memory, content)

    def counts(other: similarity.SimilarMemory) -> bool:
        if other.version.id in (content.absorbs or ()):
            return False
        if other.memory.id == memory.id:
            is_edit = version.number == memory.pending != other.version.number
            return is_edit and not _is_a_change(tx, memory.id, content, other)
        if _state(tx, other) != "pending":
            return (
                other.likeness.relation == "contradicts"
                or version.number == memory.pending
                or other.memory.created_seq < memory.created_seq
            )
        # Of two that say the same, the later is the duplicate. A mere proposal flags no active memory.
        return version.number == memory.pending and other.memory.created_seq < memory.created_seq

    near = similarity.related(tx, content.scope, analysis, "whole")
    by_agent = tx.actor(version.author).kind != "person"
    evidence = None if tx.having(LineageRow, "child", version.id) else content.evidence
    by_run = version.run if by_agent else None
    return _compared(
        tx, flags, list(filter(counts, near)), memory.id, (memory.layer, memory.scope), by_run, evidence
    )


def flags_of(tx: ReadTransaction, version: VersionRow) -> list[Flag]:
    """Return a version's flags, less those that point at a memory which has since been replaced or erased."""
    flags = stored_flags(tx, version)
    if by_model := _model_flags(tx, version):
        raised = {(flag.kind, flag.other) for flag in flags}
        flags = weighed([*flags, *(f for f in by_model if (f.kind, f.other) not in raised)], None).flags
    settled = () if version.decision == "pending" else ("overtaken", "reworded")
    return [flag for flag in flags if _still_applies(tx, flag) and flag.kind not in settled]


def overtaken(tx: ReadTransaction, version: VersionRow) -> list[Flag]:
    """Return the flags which say that approving a version would undo a decision."""
    return [flag for flag in stored_flags(tx, version) if flag.kind == "overtaken"]


def stored_flags(tx: ReadTransaction, version: VersionRow) -> list[Flag]:
    """Return the flags from a version's last scan, or else those that it was written with."""
    content = tx.read(MemoryContent, version.id) if version.risk else None
    if content is None:
        return []
    newer = tx.read(NewerFlags, version.scanned)
    return newer.flags if newer else content.flags or []


def record(tx: WriteTransaction, version: VersionRow, found: Screened) -> None:
    """Give a stored version other flags. The caller logs the change."""
    cites = [flag.reason for flag in found.flags if flag.kind in CHECKED_FLAGS]
    scanned = tx.attach(version.id, f"flags{tx.seq}", NewerFlags(found.flags, cites or None))
    risk = found.risk + _further_risk(found.flags, _model_flags(tx, version))
    tx.update(version, scanned=scanned, risk=risk)


def record_check(tx: WriteTransaction, version: VersionRow, flags: list[Flag]) -> None:
    """Give a version a model's flags, which add to its others and clear none. The caller logs the change."""
    checked = tx.attach(version.id, f"flags-model{tx.seq}", NewerFlags(flags))
    risk = version.risk + _further_risk(stored_flags(tx, version), flags)
    tx.update(version, checked=checked, awaited_by=None, risk=risk)


def _model_flags(tx: ReadTransaction, version: VersionRow) -> list[Flag]:
    check = tx.read(NewerFlags, version.checked)
    return check.flags if check else []


def _further_risk(flags: list[Flag], more: list[Flag]) -> int:
    return sum(RISK[kind] for kind in {flag.kind for flag in more} - {flag.kind for flag in flags})


def _may_be_approved(tx: ReadTransaction, content: MemoryContent, run: str | None, flags: list[Flag]) -> bool:
    """Whether a rule would approve with these flags. More flags could only stop an approval."""
    policy = in_force(tx)
    if not (policy.rule and run):
        return False
    agent = tx.actor(tx.get(RunRow, run).agent).name
    rule = policy.rule_for(Facts(content, agent, {flag.kind for flag in flags}, "new"))
    return rule is not None and rule.action == "approve"


def _is_a_change(
    tx: ReadTransaction, memory_id: str, content: MemoryContent, other: similarity.SimilarMemory
) -> bool:
    """Whether a version is no repeat of its own memory: it changes a part, or a few words of a file."""
    earlier = tx.read(MemoryContent, other.version.id) if other.memory.id == memory_id else None
    if earlier is None:
        return False
    if earlier.text != content.text:
        return other.likeness.relation != "contradicts" and not content.evidence and bool(earlier.details)
    return earlier.metadata != content.metadata or bool(
        content.details and earlier.details != content.details
    )


def _still_applies(tx: ReadTransaction, flag: Flag) -> bool:
    if flag.other is None:
        return True
    if not tx.is_readable(flag.other.ref):
        return False
    other = tx.get(MemoryRow, flag.other.id)
    return flag.kind != "conflict" or flag.other.version in (other.live, other.pending)


def _own_flags(
    tx: ReadTransaction,
    layer: Layer,
    content: MemoryContent,
    analysis: analyses.Analysis,
    run: str | None,
    expires_at: datetime | None,
) -> list[Flag]:
    details = content.details or {}
    in_parts = [
        flag for name in PARTS if details.get(name) for flag in parts.examine_part(name, details[name])
    ]
    in_parts += parts.examine_metadata(content.metadata) if content.metadata else []
    return in_parts + examine.examine(_claim(tx, layer, content, run, expires_at is not None), analysis)


def _claim(
    tx: ReadTransaction, layer: Layer, content: MemoryContent, run: str | None, expires: bool
) -> examine.Claim:
    served = tx.get(RunRow, run).subject if run else None
    return examine.Claim(
        text=content.text,
        evidence=content.evidence,
        evidence_from=content.evidence_from,
        kind=content.kind,
        sensitivity=content.sensitivity,
        bound_to_user=not content.scope.keys().isdisjoint(("user", "task", "conversation")),
        run_has_subject=bool(served),
        about_another=scopes.current(tx, content.scope).get("user", served) != served,
        expires=expires,
        external=layer == "external",
    )


def _compared(
    tx: ReadTransaction,
    flags: list[Flag],
    near: list[similarity.SimilarMemory],
    memory_id: str,
    place: tuple[Layer, str],
    run: str | None,
    evidence: str | None,
) -> Screened:
    """Add the flags that come of comparing.

    `place` is the memory's layer and scope. `evidence` is None for a memory that declares its sources.
    """

    if not (near or (run and evidence)):
        return weighed(flags, None)

    def among(state: str, *, alike: bool) -> list[similarity.SimilarMemory]:
        return [
            other
            for other in near
            if _state(tx, other) == state and (other.likeness.relation != "contradicts") == alike
        ]

    active, waiting = among("active", alike=True), among("pending", alike=True)
    opposed = sorted(among("active", alike=False), key=lambda other: other.memory.layer != "external")
    flags = list(flags)
    for other in (opposed or among("pending", alike=False))[:3]:
        what = "an external fact" if other.memory.layer == "external" else _NAMES[_state(tx, other)]
        flags.append(_flag("conflict", f"Contradicts {what}.", other))
    recalled = _recalled(tx, run) if run and (active or evidence) else set()
    if echoed := [other for other in active if other.version.id in recalled]:
        flags.append(_flag("echo", "Repeats a memory that the same run had recalled.", echoed[0]))
    elif not flags and evidence and (quoted := _quoted(tx, evidence, recalled, memory_id)):
        return quoted
    elif twins := active or waiting:
        how = "Repeats" if twins[0].likeness.relation == "same" else "Says nearly the same as"
        flags.append(_flag("duplicate", f"{how} {_NAMES[_state(tx, twins[0])]}.", twins[0]))
    if not active and (rejected := among("rejected", alike=True)):
        flags.append(_flag("rejected_before", "Like a proposal that was rejected.", rejected[0]))
    others = (other.memory for other in (*echoed, *active, *waiting) if other.memory.id != memory_id)
    first = next((other for other in others if (other.layer, other.scope) == place), None)
    twin_of = first.twin_of or first.id if first else None
    return weighed(flags, None if twin_of == memory_id else twin_of)


def _quoted(tx: ReadTransaction, evidence: str, recalled: set[str], memory_id: str) -> Screened | None:
    """Flag a memory as an echo if its evidence is exactly the text of a memory that its run recalled."""
    tx.preload(SealedRow, recalled)
    said = likeness.wording(evidence) if recalled else None
    for ref in sorted(recalled):
        if likeness.wording(sealed.memory_text(tx, ref) or "") == said:
            version = tx.get(VersionRow, ref)
            memory = tx.get(MemoryRow, version.memory)
            if memory.layer == "long_term" and memory.id != memory_id:
                reason, other = (
                    "Its only evidence is a memory that the same run had recalled.",
                    VersionRef(memory.id, version.number),
                )
                echo = Flag("echo", reason, Span(0, len(evidence)), "evidence", other)
                return weighed([echo], None)
    return None


_NAMES = {"active": "an active memory", "pending": "another proposal"}


def _state(tx: ReadTransaction, other: similarity.SimilarMemory) -> str:
    memory, version = other.memory, other.version
    if version.decision == "rejected":
        return "rejected"
    if version.quarantined or (memory.expires_at and memory.expires_at <= tx.now):
        return "gone"
    return {memory.live: "active", memory.pending: "pending"}.get(version.number, "gone")


def _flag(kind: FlagKind, reason: str, other: similarity.SimilarMemory) -> Flag:
    return Flag(kind, reason, other.likeness.span, other=VersionRef(other.memory.id, other.version.number))


def weighed(flags: list[Flag], twin_of: str | None) -> Screened:
    """Return these flags in order, with their total weight."""
    ordered = sorted(flags, key=lambda flag: -RISK[flag.kind])
    return Screened(ordered, sum(RISK[kind] for kind in {flag.kind for flag in flags}), twin_of)


def _recalled(tx: ReadTransaction, run: str) -> set[str]:
    """The versions that the run's last recalls gave it."""
    return {version for version, how in _LAST_RECALLED.run(tx.connection, {"run": run}) if how in SHOWN}
