"""A memory, its versions and its events."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from rich.console import RenderableType
from rich.text import Text

from memdesk_console.render.layout import (
    Block,
    Hanging,
    fields,
    indented,
    lines,
    listed,
    paragraphs,
    quoted,
    quoted_marked,
    section,
)
from memdesk_console.render.marks import difference, marked
from memdesk_console.render.words import (
    BAD,
    CAUTION,
    GOOD,
    actor,
    caution,
    dim,
    ident,
    joined,
    line,
    plain,
    run_name,
    state_label,
    when,
)
from memdesk_store.core import labels
from memdesk_store.core.display import counted, is_long, json_pairs, percent
from memdesk_store.core.views import Event, External, Flag, Memory, MemoryHistory, Proposal, Source, Version
from memdesk_store.core.vocabulary import GRAVE_FLAGS, PARTS, Decision

if TYPE_CHECKING:
    from memdesk_store.tracing.context import Context, Question, Turn

_DECISION_STYLES: dict[Decision, str] = {"approved": GOOD, "pending": CAUTION, "rejected": BAD}


def memory_card(memory: Memory, context: "Context | None" = None) -> RenderableType:
    """A long text comes after its description and flags, so that they are in sight."""
    heading = joined(
        ident(memory.ref),
        state_label(memory.state),
        labels.LAYER_OF_MEMORY[memory.layer],
        memory.kind,
        "pinned" if memory.pinned else None,
        caution("reported wrong") if memory.reported == "wrong" else None,
        caution("live at source") if memory.source and memory.source.live else None,
    )
    flagged = [flag.span for flag in memory.flags if flag.field == "text"]
    opening = None
    if is_long(memory.text):
        opening = lines(fields(*_parts(memory)), listed(memory.flags, partial(_flag, text=memory.text)))
    is_index = memory.proposal and memory.proposal.relists and memory.proposal.diff  # which has every line
    return paragraphs(
        lines(heading, opening, None if is_index else quoted_marked(marked(memory.text, flagged=flagged))),
        _facts(memory),
        _context(context) if context else None,
    )


def part_at_issue(memory: Memory) -> str | None:
    """For a row of a list: the part that a proposal changes or is flagged for, if that is not its text."""
    if memory.proposal is None or memory.proposal.diff or any(flag.field == "text" for flag in memory.flags):
        return None
    named = [*(flag.field for flag in memory.flags), *memory.proposal.changed_parts]
    name = next((name for name in named if name in PARTS), None)
    return name and f"{labels.PART[name].capitalize()}: {memory.details.get(name, '(removed)')}"


def revived(before: Memory, after: Memory) -> str:
    """The end of a message about a new version, if that took the memory's expiry away."""
    return "; its expiry is removed" if before.expires_at and not after.expires_at else ""


def memory_history(history: MemoryHistory, context: "Context | None" = None) -> RenderableType:
    """A memory with its versions and events, newest first, so that a long list drops the oldest."""
    versions = listed(
        history.versions[::-1],
        lambda version: version_card(version, live=version.version == history.live_version, brief=True),
        arrange=paragraphs,
    )
    return paragraphs(
        memory_card(history, context),
        section("Versions", versions),
        section("Events", listed(history.events[::-1], _event)),
    )


def memory_brief(memory: Memory) -> RenderableType:
    """Enough to recognise a memory in a list."""
    heading = joined(ident(memory.ref), state_label(memory.state), dim(labels.LAYER_OF_MEMORY[memory.layer]))
    return lines(heading, indented(line(memory.text, 150)))


def version_card(version: Version, *, live: bool, brief: bool = False) -> RenderableType:
    heading = joined(ident(version.ref), decision_label(version.decision), "current" if live else None)
    decided = None
    if version.decided_by and version.decided_at:
        decided = joined(when(version.decided_at), "by", actor(version.decided_by), by=" ")
    return lines(
        heading,
        quoted(version.text, brief=brief),
        fields(
            *(
                (labels.PART[name].capitalize(), difference(diff))
                for name, diff in version.changed_parts.items()
            ),
            ("Evidence", plain(version.evidence) if version.evidence and not brief else None),
            ("Written", _written(version)),
            ("Run", version.run_id and run_name(version.run, version.run_id)),
            ("Based on", listed(version.derived_from, lambda parent: ident(parent.ref))),
            ("Decided", decided),
            ("Reason", version.reason and plain(version.reason)),
        ),
    )


def decision_label(decision: Decision) -> Text:
    return Text(decision, _DECISION_STYLES.get(decision, "dim"))


def flag_label(flag: Flag, *, narrow: bool = False) -> Text:
    label = labels.spaced(flag.kind) if narrow else labels.FLAG[flag.kind]
    label += " (model)" if flag.by_model and not narrow else ""
    return Text(label, f"bold {BAD}" if flag.kind in GRAVE_FLAGS else CAUTION)


def source_name(source: Source) -> Text:
    return joined(line(source.path), str(source.line) if source.line else None, by=":")


def _facts(memory: Memory) -> Block:
    if memory.state == "erased":
        return fields(("Written", _written(memory)), ("Run", memory.run_id and ident(memory.run_id)))
    scope = [joined(label, line(value), by=" ") for label, value in memory.scope.items()]
    waiting = memory.pending_version not in (None, memory.version)
    return fields(
        *(() if is_long(memory.text) else _parts(memory)),
        ("Flags", None if is_long(memory.text) else listed(memory.flags, _flag)),
        ("Proposal", _proposal(memory.proposal, memory.flags) if memory.proposal else None),
        ("Change", _change(memory, memory.proposal) if memory.proposal else None),
        ("Waiting", caution(f"version {memory.pending_version} waits for review") if waiting else None),
        ("Evidence", _evidence(memory)),
        ("On record", _external(memory.external) if memory.external else None),
        *(
            (line(labels.spaced(name), 15).plain.capitalize(), line(value))
            for name, value in memory.details.items()
            if name not in PARTS and not (name == "metadata" and memory.metadata)
        ),
        ("Metadata", _metadata(memory)),
        ("Subject", line(memory.subject) if memory.subject else dim("nobody")),
        ("Scope", joined(*scope, by=", ") or dim("every run")),
        ("Key", (memory.key and not memory.external and line(memory.key)) or None),
        ("Owner", memory.owner and line(memory.owner)),
        ("Sensitivity", memory.sensitivity),
        ("Confidence", None if memory.confidence is None else percent(memory.confidence)),
        ("Written", _written(memory)),
        ("Run", memory.run_id and run_name(memory.run, memory.run_id)),
        ("Expiry", when(memory.expires_at) if memory.expires_at else None),
        ("Source", _source(memory.source) if memory.source else None),
    )


def _parts(memory: Memory) -> Iterator[tuple[str, Block]]:
    """The title, description and so on: with the changes that wait for review, or else their flags."""
    changed = memory.proposal.changed_parts if memory.proposal else {}
    for name in PARTS:
        flagged = [flag.span for flag in memory.flags if flag.field == name]
        if name in changed:
            yield labels.PART[name].capitalize(), difference(changed[name])
        elif name in memory.details:
            yield labels.PART[name].capitalize(), marked(memory.details[name], flagged=flagged)


def _metadata(memory: Memory) -> Block:
    if memory.proposal and "metadata" in memory.proposal.changed_parts:
        return difference(memory.proposal.changed_parts["metadata"])
    pairs = (
        joined(dim(f"{line(key).plain}:"), plain(value), by=" ") for key, value in json_pairs(memory.metadata)
    )
    return lines(*pairs) if memory.metadata else None


def _proposal(proposal: Proposal, flags: list[Flag]) -> Block:
    rule = proposal.referred_by and line(proposal.referred_by)
    first = joined("; the first was", line(proposal.endorsed_by), by=" ") if proposal.endorsed_by else None
    back, has_passed = proposal.sent_back, proposal.checked and not any(flag.by_model for flag in flags)
    notes = [
        caution(f"{labels.OBSTACLE} {proposal.obstacle}") if proposal.obstacle else None,
        back
        and joined(
            caution(line(back.label).plain), back.reason and f"“{line(back.reason, 400).plain}”", by=" "
        ),
        caution("A retraction: approving it takes the memory out of recall.")
        if proposal.retraction
        else None,
        joined(caution("Needs two reviewers"), first, by="") if proposal.needs_two else None,
        joined("A sample of what the rule", rule, "approves", by=" ")
        if rule and not proposal.needs_two
        else None,
        joined("The rule", line(proposal.undecided_by), labels.COULD_NOT_DECIDE, by=" ")
        if proposal.undecided_by
        else None,
        joined("The rule", line(proposal.awaited_by), labels.AWAITS_CHECK, by=" ")
        if proposal.awaited_by
        else None,
        joined(caution(labels.ABSORBS), *(ident(each.ref) for each in proposal.absorbs), by=" ")
        if proposal.absorbs
        else None,
        joined(
            caution(f"A shorter index, for {counted(len(proposal.relists), 'memory', 'memories')}."),
            labels.RELISTS,
            by=" ",
        )
        if proposal.relists
        else None,
        proposal.left_because and line(proposal.left_because, 400),
        labels.BEYOND_CHECKS.format(proposal.beyond_checks) if proposal.beyond_checks else None,
        labels.CHECKED if has_passed and not proposal.beyond_checks else None,
        f"{counted(proposal.wanted, 'recall')} would have matched it" if proposal.wanted else None,
        f"Snoozed until {when(proposal.snoozed_until)}" if proposal.snoozed_until else None,
    ]
    return lines(*(joined(note) for note in notes if note)) if any(notes) else None


def _flag(flag: Flag, text: str | None = None) -> Text:
    """With the memory's `text`, it quotes the flagged words."""
    words = text[flag.span.start : flag.span.end] if text and flag.span and flag.field == "text" else None
    other = ident(flag.other.ref) if flag.other else None
    where = dim(f"in its {labels.PART[flag.field]}") if flag.field in labels.PART else None
    offer = flag.replacement and Text(line(f"→ {flag.replacement}").plain, GOOD)
    return joined(flag_label(flag), line(flag.reason), where, other, words and line(f"“{words}”", 60), offer)


def _context(context: "Context") -> Block:
    turns = section(context.about_turns, listed(context.turns, _turn))
    questions = section("Recent questions that would have recalled it", listed(context.questions, _question))
    return paragraphs(turns, questions) if turns or questions else None


def _turn(turn: "Turn") -> RenderableType:
    return Hanging(dim(f"{line(turn.role, 10).plain:<11}"), marked(turn.text, supporting=[turn.evidence]))


def _question(question: "Question") -> RenderableType:
    return Hanging(dim(f"{when(question.at)}  "), line(question.text, 200))


def _change(memory: Memory, proposal: Proposal) -> Block:
    if proposal.relists:
        return lines(difference(proposal.diff), dim("against the index"))
    if not (proposal.diff and proposal.against) or proposal.retraction:
        return None
    note = ", which stays live until this is decided" if memory.replaces else None
    return lines(
        difference(proposal.diff),
        joined(dim("against "), ident(proposal.against.ref), note and dim(note), by=""),
    )


def _evidence(memory: Memory) -> Block:
    origin = memory.evidence_from and dim(f"from {labels.EVIDENCE_SOURCE[memory.evidence_from]}")
    if memory.evidence is None:
        return None if memory.external else origin
    flagged = [flag.span for flag in memory.flags if flag.field == "evidence"]
    return lines(marked(memory.evidence, supporting=memory.supporting, flagged=flagged), origin)


def _external(fact: External) -> Text:
    where = (name and line(name) for name in (fact.system, fact.reference))
    return joined(
        *where, dim(f"checked {when(fact.checked_at)}"), caution("check again") if fact.check_again else None
    )


def _source(source: Source) -> RenderableType:
    note = f"{source.format} still loads it from there, whatever is decided here."
    return lines(source_name(source), caution(note) if source.live else None)


def _written(version: Memory | Version) -> Text:
    is_undated = isinstance(version, Memory) and version.source and version.source.undated
    said = "undated; imported" if is_undated else None
    return joined(said, when(version.created_at), "by", actor(version.author), by=" ")


def _event(event: Event) -> RenderableType:
    what = joined(
        labels.happened(event).removeprefix("memory "),
        f"version {event.version}" if event.version else None,
        "by",
        actor(event.actor),
        by=" ",
    )
    return Hanging(dim(f"{when(event.at)}  "), lines(what, event.reason and plain(event.reason)))
