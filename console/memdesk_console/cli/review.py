"""Deciding on memories."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from memdesk_console.cli import completion
from memdesk_console.cli.common import (
    Commands,
    GroupOption,
    Json,
    Key,
    Kind,
    MemoryId,
    ProjectOption,
    Reason,
    RunOption,
    Source,
    Subject,
    Yes,
    folder_at,
    opened,
    require_terminal,
    text_or_stdin,
)
from memdesk_console.cli.memories import FlagOption, memory_table, outcome, outcomes
from memdesk_console.cli.output import complain, emit, show
from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError, MemdeskError, NotFoundError
from memdesk_store.core.views import Memory
from memdesk_store.core.vocabulary import KINDS, SCOPE_LABELS, FlagKind

if TYPE_CHECKING:
    from memdesk import Desk

commands = Commands("Review")

_IDS = typer.Argument(metavar="ID...", help="Each ID or ID@VERSION.", autocompletion=completion.memories)
MemoryIds = Annotated[list[str] | None, _IDS]
OptionalId = Annotated[
    str | None, typer.Argument(metavar="ID", help="A memory.", autocompletion=completion.memories)
]
Everything = Annotated[bool, typer.Option("--all", help="The whole inbox.")]
IncludeFlagged = Annotated[bool, typer.Option("--include-flagged", help="In bulk, flagged ones too.")]
Chain = Annotated[bool, typer.Option("--chain", help="With all that was derived from it.")]


@commands.add("approve m4k9@1 mt7c@2")
def approve(
    memories: MemoryIds = None,
    scope: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL", help=f"Narrow it to its run's {', '.join(SCOPE_LABELS)}."),
    ] = None,
    expires: Annotated[
        str | None, typer.Option(metavar="TIME", help="A date, or a span such as 30d.")
    ] = None,
    supersedes: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A memory whose place it takes.")
    ] = None,
    group: GroupOption = None,
    run: RunOption = None,
    subject: Subject = None,
    source: Source = None,
    project: ProjectOption = None,
    flag: FlagOption = None,
    folder: Annotated[
        str | None, typer.Option(metavar="PATH", help="A memory folder's proposals that have no finding.")
    ] = None,
    corrected: Annotated[
        bool, typer.Option("--corrected", help="With --folder: take every correction instead.")
    ] = False,
    everything: Everything = False,
    include_flagged: IncludeFlagged = False,
    yes: Yes = False,
    reason: Reason = None,
    key: Key = None,
    as_json: Json = False,
) -> None:
    """Make pending versions live: by id, or in bulk by group, run, subject, source, project or flag."""
    labels = [inputs.choice(label, "scope", SCOPE_LABELS) for label in scope] if scope else None
    if (scope or expires or supersedes) and not memories:
        raise InputError("--scope, --expires and --supersedes go with ids, not with a bulk approval.")
    if corrected and not folder:
        raise InputError("--corrected goes with --folder. For one memory, use `memdesk edit ID --corrected`.")
    if flag and not include_flagged:
        raise InputError("A bulk approval leaves out flagged proposals. Add --include-flagged to mean it.")
    with opened() as desk:

        def one(ref: str) -> Memory:
            return desk.approve(
                ref,
                scope=labels,
                expires_at=expires,
                supersedes=supersedes or (),
                reason=reason,
                idempotency_key=_key_for(key, ref),
            )

        if folder:
            if any((memories, group, run, subject, source, flag, everything, project, include_flagged)):
                raise InputError("--folder selects the proposals by itself. Leave out the other ways.")
            if corrected:
                _correct(desk, folder, yes, reason, as_json)
            elif rest := folder_at(desk, folder).rest:
                _in_bulk(desk, "approve", rest, yes, reason, as_json)
            else:
                raise NotFoundError("The folder has no proposal without a finding.")
        elif chosen := _chosen(desk, memories, group, run, subject, source, flag, everything, project):
            _in_bulk(desk, "approve", chosen, yes, reason, as_json, include_flagged=include_flagged)
        else:
            _each(memories or (), one, as_json)


@commands.add('reject --run ticket-4711 --reason "It went in circles"')
def reject(
    memories: MemoryIds = None,
    group: GroupOption = None,
    run: RunOption = None,
    subject: Subject = None,
    source: Source = None,
    project: ProjectOption = None,
    flag: FlagOption = None,
    everything: Everything = False,
    yes: Yes = False,
    reason: Reason = None,
    key: Key = None,
    as_json: Json = False,
) -> None:
    """Turn pending versions down: by id, or in bulk by group, run, subject, source, project or flag."""
    with opened() as desk:
        if chosen := _chosen(desk, memories, group, run, subject, source, flag, everything, project):
            _in_bulk(desk, "reject", chosen, yes, reason, as_json)
        else:
            _each(
                memories or (),
                lambda ref: desk.reject(ref, reason=reason, idempotency_key=_key_for(key, ref)),
                as_json,
            )


@commands.add("snooze m4k9@1 --until 3d")
def snooze(
    memories: Annotated[list[str], _IDS],
    until: Annotated[str, typer.Option(metavar="TIME", help="A date, or a span such as 3d.")] = "1d",
    reason: Reason = None,
    as_json: Json = False,
) -> None:
    """Keep proposals out of the inbox for a while."""
    with opened() as desk:
        _each(memories, lambda ref: desk.snooze(ref, until=until, reason=reason), as_json)


@commands.add('merge m4k9@1 mt7c@1 --text "Ada prefers window seats."')
def merge(
    memories: MemoryIds = None,
    group: GroupOption = None,
    text: Annotated[
        str | None, typer.Option(help="By default, the first one's; - reads standard input.")
    ] = None,
    include_flagged: IncludeFlagged = False,
    yes: Yes = False,
    reason: Reason = None,
    as_json: Json = False,
) -> None:
    """Keep the first memory, approved, in place of the others."""
    with opened() as desk:
        merging = partial(
            desk.merge, text=text and text_or_stdin(text), include_flagged=include_flagged or bool(memories)
        )
        if chosen := _chosen(desk, memories, group):
            refs = [memory.ref for memory in sorted(chosen, key=lambda memory: memory.created_at)]
            kept = merging(refs, dry_run=True)
            verb = f"Approve {kept.ref} for" if kept.proposal else f"Keep the live {kept.ref} in place of"
            _confirm(verb, chosen, yes)
            memories = list(dict.fromkeys([kept.ref, *refs]))
        emit(merging(memories or [], reason=reason), as_json, outcome)


@commands.add("undo")
def undo(memory: OptionalId = None, reason: Reason = None, as_json: Json = False) -> None:
    """Take back your last decision, or the last one on a memory."""
    from memdesk_store.review import undoing

    with opened() as desk:
        last = desk.last_decision(memory)
        restored = desk.undo(memory, decision=last.id if last else None, reason=reason)
    emit(
        restored,
        as_json,
        lambda done: f"{undoing.summary(last, done)}\n{outcomes(done)}" if last else outcomes(done),
    )


@commands.add('quarantine --run ticket-4711 --reason "It read a hostile page"')
def quarantine(
    memory: OptionalId = None,
    run: RunOption = None,
    chain: Chain = False,
    reason: Reason = None,
    as_json: Json = False,
) -> None:
    """Take a memory, or all that a run writes, out of recall and out of the inbox."""
    with opened() as desk:
        emit(desk.quarantine(memory, run=run, chain=chain, reason=reason), as_json, outcomes)


@commands.add("release m4k9")
def release(
    memory: OptionalId = None,
    run: RunOption = None,
    chain: Chain = False,
    reason: Reason = None,
    as_json: Json = False,
) -> None:
    """End a quarantine."""
    with opened() as desk:
        emit(desk.release(memory, run=run, chain=chain, reason=reason), as_json, outcomes)


@commands.add("pin m4k9")
def pin(
    memory: MemoryId,
    off: Annotated[bool, typer.Option("--off", help="Unpin it.")] = False,
    reason: Reason = None,
    as_json: Json = False,
) -> None:
    """Have every recall in a memory's scope return it."""
    with opened() as desk:
        emit(desk.pin(memory, on=not off, reason=reason), as_json, outcome)


@commands.add('edit m4k9@1 --text "Refunds within 30 days." --approve')
def edit(
    memory: MemoryId,
    text: Annotated[str | None, typer.Option(help="The new text; - reads standard input.")] = None,
    description: Annotated[
        str | None, typer.Option(metavar="TEXT", help="A new description for its front matter.")
    ] = None,
    hint: Annotated[
        str | None, typer.Option(metavar="TEXT", help="New words after its link in Claude Code's index.")
    ] = None,
    corrected: Annotated[
        bool, typer.Option("--corrected", help="Take the correction that its flags offer.")
    ] = False,
    approve: Annotated[bool, typer.Option("--approve", help="Approve the new version too.")] = False,
    kind: Kind = None,
    chain: Annotated[
        bool, typer.Option("--chain", help="Send what was derived from it back to review.")
    ] = False,
    reason: Reason = None,
    key: Key = None,
    as_json: Json = False,
) -> None:
    """Write a new version. An edit of an active memory is live at once."""
    is_worded = (text, description, hint, kind) != (None, None, None, None)
    if corrected:
        if is_worded or approve or chain or key:
            raise typer.BadParameter("--corrected goes only with --reason.")
        with opened() as desk:
            emit(desk.correct(memory, reason=reason), as_json, outcome)
        return
    if not is_worded:
        raise typer.BadParameter("Give --text, --description, --hint, --kind or --corrected.")
    with opened() as desk:
        edited = desk.edit(
            memory,
            text and text_or_stdin(text),
            description=description,
            hint=hint,
            approve=approve,
            kind=inputs.optional_choice(kind, "kind", KINDS),
            chain=chain,
            reason=reason,
            idempotency_key=key,
        )
    emit(edited, as_json, outcome)


@commands.add("rollback m4k9 --to 1")
def rollback(
    memory: MemoryId,
    to: Annotated[int | None, typer.Option(metavar="VERSION", help="By default, the one before.")] = None,
    reason: Reason = None,
    key: Key = None,
    as_json: Json = False,
) -> None:
    """Make an earlier approved text live again."""
    with opened() as desk:
        before = desk.show(memory)
        restored = desk.rollback(memory, to=to, reason=reason, idempotency_key=key)
    emit(restored, as_json, partial(outcome, before=before))


@commands.add("expire m4k9 --at 30d")
def expire(
    memory: MemoryId,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="A date, a span such as 30d, or never.")
    ] = None,
    reason: Reason = None,
    key: Key = None,
    as_json: Json = False,
) -> None:
    """Stop recalling a memory, now or at a time."""
    with opened() as desk:
        emit(desk.expire(memory, at=at, reason=reason, idempotency_key=key), as_json, outcome)


@commands.add("promote m4k9")
def promote(memory: MemoryId, reason: Reason = None, key: Key = None, as_json: Json = False) -> None:
    """Propose a session or task note as a long-term memory."""
    with opened() as desk:
        emit(desk.promote(memory, reason=reason, idempotency_key=key), as_json, outcome)


def _key_for(key: str | None, ref: str) -> str | None:
    return key and f"{key} {ref}"


def _each(refs: Sequence[str], decide: Callable[[str], Memory], as_json: bool) -> None:
    """Decide on each memory in turn. An error is printed, and the rest are still decided."""
    done = []
    for ref in refs:
        try:
            done.append(decide(ref))
        except MemdeskError as error:
            complain(str(error))
    if done:
        emit(done, as_json, outcomes)
    if len(done) < len(refs):
        raise typer.Exit(1)


def _chosen(
    desk: "Desk",
    ids: list[str] | None,
    group: str | None,
    run: str | None = None,
    subject: str | None = None,
    source: str | None = None,
    flag: FlagKind | None = None,
    everything: bool = False,
    project: str | None = None,
) -> list[Memory]:
    """The proposals that the options select. Empty where ids were given instead."""
    options = group, run, subject, source, flag, project
    if bool(ids) == (everything or any(option is not None for option in options)):
        ways = "Name memories by their ids, or select them with an option such as --group"
        raise InputError(f"{ways}, but not both." if ids else f"{ways}.")
    found = (
        []
        if ids
        else desk.inbox(group=group, run=run, subject=subject, source=source, flag=flag, project=project)
    )
    if not ids and not found:
        raise NotFoundError("No such proposal is in the inbox.")
    return found


def _confirm(verb: str, memories: list[Memory], yes: bool) -> None:
    if not yes:
        show(memory_table(memories, "", states=False), stderr=True)
        require_terminal("Nothing was done. Add --yes to decide on these without being asked.")
        typer.confirm(f"{verb} these {len(memories):,}?", abort=True, err=True)


def _correct(desk: "Desk", folder: str, yes: bool, reason: str | None, as_json: bool) -> None:
    from memdesk_console.render.folders import replacements

    if not (found := [each.memory for each in folder_at(desk, folder).findings if each.memory.corrected]):
        raise NotFoundError("No finding of the folder has a correction.")
    show(replacements(found) or "", stderr=True)
    _in_bulk(desk, "correct", found, yes, reason, as_json)


def _in_bulk(
    desk: "Desk",
    action: Literal["approve", "reject", "correct"],
    memories: list[Memory],
    yes: bool,
    reason: str | None,
    as_json: bool,
    *,
    include_flagged: bool = False,
) -> None:
    from memdesk_store.review import bulk

    is_flagged = any(
        each.flags or (each.proposal and (each.proposal.sent_back or each.proposal.rewritten))
        for each in memories
    )
    careful = action == "approve" and not include_flagged and is_flagged
    _confirm("Approve the unflagged among" if careful else action.capitalize(), memories, yes)
    batch = desk.decide(
        action, [memory.ref for memory in memories], include_flagged=include_flagged, reason=reason
    )
    for skipped in batch.skipped:
        complain(f"{skipped.ref}: {skipped.reason}", "skipped")
    summary = bulk.summary(action, batch) + " --include-flagged covers flagged ones too." * careful
    emit(batch.done, as_json, lambda done: summary + " `memdesk undo` takes it back." * bool(done))
    if not batch.done:
        raise typer.Exit(1)
