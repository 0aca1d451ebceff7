"""From an output back to memories, and from a memory on to outputs."""

from rich.console import RenderableType
from rich.text import Text

from memdesk_console.render.layout import (
    Block,
    Hanging,
    bullet,
    fields,
    lines,
    listed,
    paragraphs,
    quoted,
    quoted_marked,
    section,
)
from memdesk_console.render.marks import marked
from memdesk_console.render.memories import memory_brief, source_name
from memdesk_console.render.runs import said, said_in_full, use_card
from memdesk_console.render.words import actor, caution, dim, ident, joined, line, run_name, state_label, when
from memdesk_store.core import labels
from memdesk_store.core.display import counted
from memdesk_store.core.views import Span
from memdesk_store.tracing.views import (
    AffectedOutput,
    AffectedPerson,
    Edge,
    Evidence,
    Impact,
    Influence,
    Lineage,
    Loop,
    Removal,
    Step,
    Tested,
    Why,
    left_out,
    other_gaps,
    supporting,
    within_reach,
)

_LONGEST_MARKED, _MOST_SENTENCES = 1_000, 40


def why(answer: Why) -> RenderableType:
    memories = listed(
        within_reach(answer), lambda memory: influence_card(memory, brief=True), arrange=paragraphs
    )
    return paragraphs(
        lines(_output_heading(answer.output), sentences(answer)) if memories else output_card(answer.output),
        Text(answer.label),
        section("Memories, strongest first", memories),
        section("Removal test", removal_card(answer.test) if answer.test else None),
        section("Gaps in the trace", listed(other_gaps(answer), lambda gap: bullet(caution(gap)))),
        section(
            "Held back from the run", listed(answer.withheld, lambda use: use_card(use, brief=True), limit=5)
        ),
        section("Other outputs that you may mean", listed(answer.others, _output_heading)),
        dim(f"{labels.NOT_A_CAUSE} `memdesk why --test` can.")
        if answer.memories and not answer.test
        else None,
    )


def impact(found: Impact) -> RenderableType:
    outputs = listed(found.outputs, lambda output: affected_card(output, brief=True), arrange=paragraphs)
    at_least = "at least " * found.capped
    title = f"{at_least}{counted(found.total_outputs, 'output')} that it or a derived memory had reached"
    declared = [memory for memory in found.derived if memory.id not in found.inferred]
    repeated = [memory for memory in found.derived if memory.id in found.inferred]
    return paragraphs(
        memory_brief(found.memory),
        caution(f"It was given too often to follow here. `memdesk impact {found.memory.id}` has it all.")
        if found.capped
        else None,
        None if found.derived else Text("Nothing derives from it."),
        section("Derived from it", listed(declared, memory_brief)),
        section(
            "Repeating it, or an output that used it, in runs that had been given it",
            listed(repeated, memory_brief),
        ),
        section(
            "Also written by those runs, and not followed", listed(found.alongside, memory_brief, limit=5)
        ),
        section("Loops", listed(found.loops, loop_line)),
        _left_out(found),
        section("People who got it, likeliest first", listed(found.people, _person_line)),
        section(title.capitalize(), outputs) or Text("No output came from a run that had been given it."),
        section(
            (at_least + counted(len(found.subjects), "subject")).capitalize(), listed(found.subjects, line)
        ),
        dim(labels.NOT_A_CAUSE) if outputs else None,
    )


def people(found: Impact) -> RenderableType:
    count = ("at least " * found.capped + counted(len(found.people), "person", "people")).capitalize()
    cards = listed(
        found.people, lambda person: person_card(person, brief=True), limit=None, arrange=paragraphs
    )
    return paragraphs(
        memory_brief(found.memory),
        _left_out(found),
        section(f"{count}, likeliest first", cards)
        or Text("No output came from a run that had been given it."),
        dim(labels.NOT_A_CAUSE) if cards else None,
    )


def lineage(graph: Lineage) -> RenderableType:
    names = {
        node.id: joined(ident(node.id), dim(line(node.label, 40).plain) if node.label else None, by=" ")
        for node in graph.nodes
    }
    depths = {node.id: node.depth for node in graph.nodes}

    def edge_line(edge: Edge) -> RenderableType:
        verb = labels.EDGE[edge.kind].verb
        shown = caution(verb) if edge.kind == "loop" else verb
        return bullet(joined(names[edge.source], shown, names[edge.target]))

    edges = listed(sorted(graph.edges, key=lambda edge: depths[edge.source]), edge_line, limit=None)
    rest = dim(f"and {counted(graph.omitted, 'more node')}") if graph.omitted else None
    return lines(edges or Text("No run wrote it or was given it, and nothing derives from it."), rest)


def output_card(output: Step) -> RenderableType:
    return lines(_output_heading(output), said_in_full(output.text, output.erased))


def sentences(answer: Why) -> Block:
    """The output, a numbered sentence at a time, each with the memories that support it."""

    def show(number: int) -> RenderableType:
        sentence = answer.sentences[number]
        spans = [
            Span(span.start - sentence.start, span.end - sentence.start)
            for memory in within_reach(answer)
            for support in memory.support
            if support.sentence == number
            for span in support.in_output
        ]
        sources = joined(*(ident(memory.ref) for memory in supporting(answer, number)), by=" ")
        verdict = (
            joined(dim("supported by"), sources, by=" ") if sources else caution("no memory supports this")
        )
        text = quoted_marked(marked(sentence.text[:_LONGEST_MARKED], supporting=spans))
        return Hanging(dim(f"{number + 1:>2} "), lines(text, verdict))

    return listed(range(len(answer.sentences)), show, limit=_MOST_SENTENCES) or said_in_full(
        answer.output.text, answer.output.erased
    )


def influence_card(memory: Influence, *, brief: bool = False) -> RenderableType:
    run = joined("in run", run_name(memory.run, memory.run_id), by=" ") if memory.run_id else None
    spans = [span for support in memory.support for span in support.in_memory]
    shared = dict.fromkeys((memory.text or "")[span.start : span.end] for span in spans)
    is_long = brief and len(memory.text or "") > _LONGEST_MARKED
    text = marked(memory.text, supporting=[] if is_long else spans)
    return lines(
        joined(ident(memory.ref), joined(dim("now"), state_label(memory.state), by=" ")),
        quoted(memory.text, brief=True) if is_long else quoted_marked(text),
        fields(
            ("How", memory.given_in and joined(labels.ROUTE[memory.route], ident(memory.given_in), by=", ")),
            ("Evidence", listed(_first_and_last(memory.evidence), _evidence)),
            ("Matching", line(" … ".join(shared), 200) if shared else None),
            ("Written", joined("by", actor(memory.author), run, by=" ")),
            ("Approved", _approval(memory)),
            ("Loop", memory.echoes and caution(f"It repeats the agent's own output {memory.echoes}.")),
            ("Subject", memory.subject and line(memory.subject)),
            ("Source", source_name(memory.source) if memory.source else None),
        ),
    )


def removal_card(test: Tested) -> RenderableType:
    def removal(found: Removal) -> RenderableType:
        names = joined(*(ident(memory.ref) for memory in found.memories), by=" and ")
        heading = joined("Without", names, dim(f"({found.effect:.0%} of the answer changed)"), by=" ")
        return lines(heading, None if found.answer is None else quoted(found.answer, brief=True))

    by = joined(dim("tested by"), actor(test.by), dim(when(test.at)), by=" ")
    return lines(Text(test.label), listed(test.changed, removal), by)


def affected_card(output: AffectedOutput, *, brief: bool = False) -> RenderableType:
    is_passed_on = output.route != "same_run"
    signs = ("cited it" if output.cited else None, "says what it says" if output.supported else None)
    return lines(
        joined(ident(output.id), dim(when(output.at)), *signs),
        said_in_full(output.text, output.erased, brief=brief),
        fields(
            ("Run", run_name(output.run, output.run_id)),
            ("Subject", output.subject and line(output.subject)),
            ("Given", listed(output.via, lambda version: ident(version.ref), limit=5)),
            (
                "How",
                joined(labels.ROUTE[output.route], ident(output.given_in), by=", ") if is_passed_on else None,
            ),
        ),
    )


def person_card(person: AffectedPerson, *, brief: bool = False) -> RenderableType:
    among = dim(f"the likeliest of {person.outputs:,} answers") if person.outputs > 1 else None
    return lines(
        joined(_who(person), labels.TIE[person.tie], among),
        fields(
            ("Question", person.question and line(person.question, 300)),
            ("Answer", said_in_full(person.answer, person.erased, brief=brief)),
            ("Version", joined(ident(person.memory.ref), dim(labels.ROUTE[person.route]))),
            ("Ticket", joined(run_name(person.run, person.run_id), dim(when(person.at)))),
        ),
    )


def loop_line(loop: Loop) -> Text:
    recalled = dim(f"(given to {counted(loop.recalled, 'run')} since)")
    return joined(
        "The output",
        ident(loop.output),
        caution(labels.EDGE["loop"].verb),
        ident(loop.memory.ref),
        recalled,
        by=" ",
    )


def _left_out(found: Impact) -> Text | None:
    more = left_out(found)
    return caution(f"{more} `memdesk impact {found.memory.id} --people` lists everyone.") if more else None


def _who(person: AffectedPerson) -> Text:
    return Text(line(person.subject, 60).plain, "bold") if person.subject else dim("nobody named")


def _person_line(person: AffectedPerson) -> Text:
    return joined(_who(person), dim(labels.TIE[person.tie]), said(person.answer, person.erased, 80))


def _approval(memory: Influence) -> Text:
    if not (memory.approved_by and memory.approved_at):
        return dim("by nobody")
    reason = memory.approval_reason and Text.assemble("“", line(memory.approval_reason, 200), "”")
    return joined("by", actor(memory.approved_by), dim(when(memory.approved_at)), reason, by=" ")


def _output_heading(output: Step) -> Text:
    run = run_name(output.run, output.run_id)
    return joined(Text("Output", "bold"), ident(output.id), "of run", run, dim(when(output.at)), by=" ")


def _first_and_last(evidence: list[Evidence]) -> list[Evidence]:
    """The first and last evidence of each kind, so that many recalls do not hide the other kinds."""
    ends = [
        [found for found in evidence if found.kind == kind]
        for kind in dict.fromkeys(e.kind for e in evidence)
    ]
    return [found for same in ends for found in (same[:1] + same[1:][-1:])]


def _evidence(evidence: Evidence) -> Text:
    parts = evidence.parts if evidence.score else None
    score = dim(f"Score {evidence.score:.2f} = {line(parts.label).plain}") if parts else None
    return joined(line(evidence.label), score, by=" ")
