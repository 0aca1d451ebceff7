"""From an output back to memories, and from a memory on to outputs."""

from rich.console import RenderableType
from rich.text import Text

from memdesk_console.render.layout import fields, lines, listed, paragraphs, quoted, quoted_step, section
from memdesk_console.render.memories import memory_brief, source_name
from memdesk_console.render.words import actor, dim, ident, joined, line, run_name, state_label, when
from memdesk_store.provenance.views import AffectedOutput, Evidence, Impact, Influence, Step, Why
from memdesk_store.text.display import counted

NOT_A_CAUSE = "That a run was given a memory does not show that it caused the answer."
NO_MEMORY = "No memory was used: none is on record as reaching the run before this output."


def why(answer: Why) -> RenderableType:
    if not answer.memories:
        return paragraphs(output_card(answer.output), Text(NO_MEMORY))
    title = f"{counted(len(answer.memories), 'memory', 'memories')} reached the run, strongest first"
    memories = listed(answer.memories, lambda memory: influence_card(memory, brief=True), arrange=paragraphs)
    return paragraphs(output_card(answer.output), section(title, memories), dim(NOT_A_CAUSE))


def impact(found: Impact) -> RenderableType:
    outputs = listed(found.outputs, lambda output: affected_card(output, brief=True), arrange=paragraphs)
    title = f"{counted(len(found.outputs), 'output')} from runs that had been given it or a derived memory"
    return paragraphs(
        memory_brief(found.memory),
        section("Derived from it", listed(found.derived, memory_brief)) or Text("Nothing derives from it."),
        section(title, outputs) or Text("No output came from a run that had been given it."),
        dim(NOT_A_CAUSE) if outputs else None,
    )


def output_card(output: Step) -> RenderableType:
    run = run_name(output.run, output.run_id)
    heading = joined(Text("Output", "bold"), ident(output.id), "of run", run, dim(when(output.at)), by=" ")
    return lines(heading, quoted_step(output.text))


def influence_card(memory: Influence, *, brief: bool = False) -> RenderableType:
    run = joined("in run", run_name(memory.run, memory.run_id), by=" ") if memory.run_id else None
    return lines(
        joined(ident(memory.ref), joined(dim("now"), state_label(memory.state), by=" ")),
        quoted(memory.text, brief=brief),
        fields(
            ("Evidence", listed(memory.evidence, _evidence, limit=5)),
            ("Written", joined("by", actor(memory.author), run, by=" ")),
            ("Subject", memory.subject and line(memory.subject)),
            ("Source", source_name(memory.source) if memory.source else None),
        ),
    )


def affected_card(output: AffectedOutput, *, brief: bool = False) -> RenderableType:
    return lines(
        joined(ident(output.id), dim(when(output.at)), "cited it" if output.cited else None),
        quoted_step(output.text, brief=brief),
        fields(
            ("Run", run_name(output.run, output.run_id)),
            ("Subject", output.subject and line(output.subject)),
            ("Given", listed(output.via, lambda version: ident(version.ref), limit=5)),
        ),
    )


def _evidence(evidence: Evidence) -> Text:
    return line(evidence.label)
