"""Storing the lines of a Memdesk export under their own ids, with their history."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from memdesk_store.connectors.intake.suppression import Suppression
from memdesk_store.core import inputs
from memdesk_store.core.canonical import timestamp
from memdesk_store.core.errors import ConflictError, InputError, NotFoundError
from memdesk_store.core.ids import Ref, version_id
from memdesk_store.core.views import Actor, Target
from memdesk_store.core.vocabulary import REVIEWED_LAYERS
from memdesk_store.memory import approval, moves, runs, scopes, screening, sealed, subjects, versions
from memdesk_store.memory.policy import facts
from memdesk_store.privacy import holds, opt_outs
from memdesk_store.privacy.exports import format as lines
from memdesk_store.storage.db.tables import (
    HoldRow,
    LineageRow,
    Listed,
    MemoryRow,
    RunRow,
    StepRow,
    VersionRow,
)
from memdesk_store.storage.records import EarlierDecision, MemoryContent, RunContent, StepContent
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction
from memdesk_store.text.mention_matcher import REDACTED

_Row = TypeVar("_Row", bound=Listed)


@dataclass(frozen=True)
class ExportLines:
    """Stores an export's lines. Each is checked before anything of it is written."""

    tx: ReadTransaction
    suppression: Suppression
    approve: bool
    left_out: set[str]  # suppressed ids; records that belong to them stay out too
    opted_out: list[str]  # subjects to set to "do not remember" once their records are in

    def take(self, line: lines.Line) -> str | None:
        """Store one line, and return the name of the report's count that it adds to, if any."""
        match line:
            case lines.SubjectLine():
                self._subject(line)
            case lines.RunLine():
                return self._run(line)
            case lines.MemoryLine():
                return self._memory(line)
            case lines.LineageLine():
                self._lineage(line)
            case lines.StepLine():
                return self._step(line)
            case lines.HoldLine():
                self._hold(line)
            case lines.Footer() if isinstance(self.tx, WriteTransaction):
                for subject in self.opted_out:
                    opt_outs.mark_do_not_remember(self.tx, subjects.name_rows(self.tx, subject), on=True)
        return None

    def _subject(self, line: lines.SubjectLine) -> None:
        tx, names = self.tx, [inputs.name(name, "subject") for name in line.names]
        known = {subject for name in names if (subject := subjects.find(tx, name))}
        if len(known) > 1:
            raise InputError("These ids stand for one subject in the export, but for several in this store.")
        if not isinstance(tx, WriteTransaction) or any(
            self.suppression.covers_subject(name, None) for name in names
        ):
            return
        subject = known.pop() if known else subjects.ensure(tx, names[0])
        for name in names:
            was_removed = any(
                subjects.has_had_name(tx, each, name) for each in subjects.identities(tx, subject)
            )
            if subjects.find(tx, name) is None and not was_removed:
                subjects.attach(tx, subject, name)
        if line.do_not_remember:
            self.opted_out.append(subject)
        if tx.unlogged:
            tx.log("subject.imported", subject=subject)

    def _run(self, line: lines.RunLine) -> str | None:
        tx = self.tx
        content = lines.content_of(line, RunContent)
        new = runs.NewRun(subject=line.subject, **content.labels())  # checks them
        agent = Actor("agent", inputs.name(line.agent, "agent"))
        if self._existing(RunRow, line.id):
            return None
        if self.suppression.covers_record(line.id) or self.suppression.covers_subject(
            line.subject, line.started_at
        ):
            self.left_out.add(line.id)
            return None
        if isinstance(tx, WriteTransaction):
            parent = self._existing(RunRow, line.parent)
            subject = subjects.ensure(tx, line.subject) if line.subject else None
            run = tx.insert(
                RunRow,
                id=line.id,
                label=runs.label_hash(tx, new.label) if new.label else None,
                agent=tx.enrol(agent),
                writer=tx.enrol(tx.acting),
                owner=subject or tx.project_owner(new.project),
                subject=subject,
                parent=parent.id if parent else None,
                locator=moves.locator_hash(tx, line.locator) if line.locator else None,
                **line.model_dump(
                    include={
                        "memory",
                        "recorded",
                        "started_at",
                        "ended_at",
                        "has_transcript",
                        "closed",
                        "quarantined",
                    }
                ),
            )
            tx.seal(run.id, None if line.erased else content, run.owner)
            tx.log("run.imported", run=run.id, subject=subject)
        return "runs"

    def _memory(self, line: lines.MemoryLine) -> str | None:
        _check_memory(line)
        if known := self._existing(MemoryRow, line.id):
            return self._known_memory(known, line)
        erased_here = self.suppression.covers_memory(line.id, len(line.versions))
        if erased_here or self.suppression.covers_subject(line.subject, line.versions[0].created_at):
            self.left_out.add(line.id)
            return "suppressed"
        for entry in line.versions:
            self._existing(RunRow, entry.run)
        if isinstance(self.tx, WriteTransaction):
            self._new_memory(self.tx, line)
        return None if line.state == "erased" else "new"

    def _new_memory(self, tx: WriteTransaction, line: lines.MemoryLine) -> None:
        subject = subjects.ensure(tx, line.subject) if line.subject else None
        labels = (
            scopes.choose({**line.scope, "user": subject}, line.layer, list(line.scope)) if line.scope else {}
        )
        live, pending, state = line.live, line.pending, line.state
        if live and line.layer in REVIEWED_LAYERS and not self.approve:  # a file cannot approve a memory
            is_retraction = pending and lines.content_of(line.versions[pending - 1], MemoryContent).retraction
            live, pending = None, live if is_retraction else pending or live
            state = "pending" if state == "active" else state
        waits = bool(pending and not line.versions[pending - 1].quarantined)
        memory = tx.insert(
            MemoryRow,
            id=line.id,
            **versions.placement(tx, line.id, subject, labels),
            layer=line.layer,
            state=state,
            locator=_locator(tx, line, subject, labels),
            live=live,
            pending=pending,
            latest=len(line.versions),
            current=live or pending or line.current,
            waiting=waits,
            waiting_since=tx.seq,
            priority=tx.seq,
            **line.model_dump(include={"expires_at", "checked_at", "pinned", "snoozed_until"}),
        )
        for number, entry in enumerate(line.versions, 1):
            run, decided = (
                self._existing(RunRow, entry.run),
                entry.decided_by is not None and number != pending,
            )
            content = (
                None if entry.text is None else replace(lines.content_of(entry, MemoryContent), scope=labels)
            )
            found = screening.Screened([], 0)
            if number in (live, pending) and content:
                by = Actor("import", lines.NAME)
                found = screening.screen(
                    tx, line.id, line.layer, content, run.id if run else None, by, line.expires_at
                )
            version = tx.insert(
                VersionRow,
                id=version_id(line.id, number),
                memory=line.id,
                number=number,
                author=tx.enrol(Actor(entry.author.kind, entry.author.name)),
                **versions.filter_columns(tx, content, run.id if run else None),
                **entry.model_dump(include={"created_at", "quarantined", "needs_two", "reported"}),
                risk=found.risk,
                referred_by=_enrolled(tx, entry.referred_by),
                endorsed_by=_enrolled(tx, entry.endorsed_by) if self.approve else None,
                decision="pending"
                if number == pending
                else "replaced"
                if entry.decision == "pending"
                else entry.decision,
                decided_by=tx.seq if decided else None,
            )
            tx.seal(version.id, content and replace(content, flags=found.flags or None), memory.owner)
            if number == pending:
                facts.demand_two(tx, version)
                tx.update(memory, twin_of=found.twin_of)
            if number == memory.latest:
                versions.update_memory(tx, memory)
            earlier = _earlier_decision(entry) if decided else None
            versions.log(
                tx,
                "memory.imported",
                version,
                reason=entry.reason if decided and not self.suppression.covers_reason(version.id) else None,
                earlier_decision=earlier,
            )
        if live and line.layer in REVIEWED_LAYERS and facts.demand_two(tx, versions.get(tx, memory, live)):
            why = "This store's policy asks for two reviewers."
            versions.log(tx, "memory.reopened", versions.reopen(tx, memory), reason=why)

    def _known_memory(self, memory: MemoryRow, line: lines.MemoryLine) -> str | None:
        """Import a memory that is here already. Its history stays, and a new text becomes a new version."""
        tx, theirs = self.tx, line.versions[(line.pending or line.live or len(line.versions)) - 1]
        ours = [sealed.memory_text(tx, each) for each in sealed.version_ids(memory)]
        if theirs.text is None:
            return None
        # Any wording that is new here may hold what was erased or redacted from one of the versions.
        lost_words = None in ours or self.suppression.covers_memory(
            memory.id, max(memory.latest, len(line.versions))
        )
        if theirs.text not in ours and lost_words:
            return "suppressed"
        changed = theirs.text not in ours and bool(line.pending or line.live) and not theirs.quarantined
        if isinstance(tx, WriteTransaction):
            if changed:
                run = self._existing(RunRow, theirs.run)
                content = lines.content_of(theirs, MemoryContent)
                draft = versions.Draft(
                    content,
                    Actor("import", lines.NAME),
                    run.id if run else None,
                    created_at=theirs.created_at,
                )
                versions.log(tx, "memory.imported", versions.append(tx, memory, draft))
            approved_there = line.live and line.versions[line.live - 1].text
            waiting = (
                tx.read(MemoryContent, version_id(memory.id, memory.pending)) if memory.pending else None
            )
            if self.approve and waiting and waiting.text == approved_there and not waiting.retraction:
                approval.approve_on_import(tx, memory)
        return "changed" if changed else "unchanged"

    def _lineage(self, line: lines.LineageLine) -> None:
        tx, link = self.tx, f"{line.child}<{line.parent}"
        if (
            isinstance(tx, WriteTransaction)
            and tx.maybe(LineageRow, link) is None
            and self._version(line.parent)
            and (child := self._version(line.child))
        ):
            tx.insert(LineageRow, id=link, child=line.child, parent=line.parent)
            versions.log(tx, "memory.imported", child)

    def _step(self, line: lines.StepLine) -> str | None:
        tx, run = self.tx, self._existing(RunRow, line.run)
        content = lines.content_of(line, StepContent)
        inputs.optional_name(content.name, "step's name")
        inputs.text(line.text or "", "step", inputs.MAX_STEP, may_be_blank=True)
        if line.run in self.left_out or self._existing(StepRow, line.id):
            return None
        if not isinstance(tx, WriteTransaction):
            return "steps"
        if run is None:
            raise InputError(f"Step {line.id} belongs to run {line.run}, which is not in the export.")
        erased = line.erased or self.suppression.covers_record(line.id) or not tx.is_readable(run.id)
        uses = [
            runs.MemoryUse(**entry.model_dump()) for entry in line.memories if self._version(entry.version)
        ]
        step = tx.insert(StepRow, id=line.id, run=run.id, kind=line.kind, at=line.at, mark=line.mark)
        tx.seal(step.id, None if erased else content, run.owner)
        runs.add_uses(tx, step, uses)
        runs.log_step(tx, run, step)
        return "steps"

    def _hold(self, line: lines.HoldLine) -> None:
        tx, reason = self.tx, inputs.name(line.reason, "reason")
        if not isinstance(tx, WriteTransaction) or self._existing(HoldRow, line.id):
            return
        if self.suppression.covers_record(line.id):
            reason = REDACTED
        with suppress(NotFoundError, ConflictError):  # its target has been erased here
            holds.add(tx, line.id, holds.resolve(tx, Target(line.kind, line.target)), reason, line.until)

    def _existing(self, model: type[_Row], row_id: str | None) -> _Row | None:
        row = self.tx.maybe(model, row_id) if row_id else None
        if row and row.tenant != self.tx.tenant:
            raise InputError(f"The id {row_id} is taken by another tenant of this store.")
        return row

    def _version(self, ref: str) -> VersionRow | None:
        return self.tx.maybe(VersionRow, ref) if self._existing(MemoryRow, Ref.parse(ref).id) else None


def _earlier_decision(entry: lines.VersionEntry) -> EarlierDecision | None:
    by, at = entry.decided_by, entry.decided_at
    return EarlierDecision(Actor(by.kind, by.name), timestamp(at) if at else None) if by else None


def _enrolled(tx: WriteTransaction, person: lines.Person | None) -> str | None:
    return tx.enrol(Actor(person.kind, person.name)) if person else None


def _check_memory(line: lines.MemoryLine) -> None:
    inputs.optional_name(line.subject, "subject")
    for entry in line.versions:
        for person in filter(None, (entry.author, entry.endorsed_by, entry.referred_by)):
            inputs.name(person.name, "actor's name")
        if entry.text is not None:
            lines.content_of(entry, MemoryContent).checked()
    if not 1 <= line.current <= len(line.versions):
        raise InputError(f"Memory {line.id} has no version {line.current}.")
    for number, decisions in ((line.live, ("approved", "unreviewed")), (line.pending, ("pending",))):
        if number is not None and not (
            1 <= number <= len(line.versions) and line.versions[number - 1].decision in decisions
        ):
            raise InputError(
                f"Memory {line.id} names version {number} as current, but has no such {decisions[0]} version."
            )
    if any(entry.text for entry in line.versions):
        scopes.choose({**line.scope, "user": line.subject}, line.layer, list(line.scope))


def _locator(
    tx: ReadTransaction, line: lines.MemoryLine, subject: str | None, labels: scopes.Labels
) -> str | None:
    for entry in line.versions:
        if entry.locator:
            return moves.locator_hash(tx, entry.locator)
        if key := lines.content_of(entry, MemoryContent).key:
            return versions.key_locator(tx, line.layer, subject, labels, key)
    return None
