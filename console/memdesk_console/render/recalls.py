"""What a recall returns, and why it leaves the rest out."""

from rich.console import RenderableType
from rich.text import Text

from memdesk_console.render.layout import (
    Block,
    fields,
    indented,
    lines,
    listed,
    paragraphs,
    quoted,
    quoted_marked,
    section,
)
from memdesk_console.render.marks import difference
from memdesk_console.render.memories import memory_brief
from memdesk_console.render.words import caution, dim, ident, joined, line, run_name
from memdesk_store.core import labels
from memdesk_store.core.display import counted
from memdesk_store.core.views import Memory
from memdesk_store.recall.views import Expansion, Hit, LeftOut, Reason, Rehearsal, WhyNot
from memdesk_store.text.diff import abridged
from memdesk_store.tracing.views import Comparison, Difference, Rewording, Side


def why_not(answer: WhyNot) -> RenderableType:
    heading = joined(Text("In run", "bold"), run_name(answer.run, answer.run_id), by=" ")
    reasons = listed(
        answer.reasons, lambda reason: lines(reason_line(reason), as_it_read(reason, answer.memory))
    )
    return paragraphs(memory_brief(answer.memory), lines(heading, indented(reasons)))


def as_it_read(reason: Reason, shown: Memory) -> Block:
    """The text that a reason is about, if it is not the one that is shown anyway."""
    is_other = reason.version and (reason.memory_id, reason.version) != (shown.id, shown.version)
    return quoted(reason.text, brief=True) if is_other else None


def rehearsal(tried: Rehearsal) -> RenderableType:
    count = counted(len(tried.hits), "memory", "memories")
    title = f"It would get {count}, about {counted(tried.tokens, 'token')}"
    return paragraphs(
        section(title, listed(tried.hits, hit_card, limit=None)) or Text("It would get no memory."),
        section("Left out", listed(tried.left_out, left_out_card, limit=None)),
        dim("Nothing was logged."),
    )


def comparison(found: Comparison) -> RenderableType:
    runs = fields(
        ("First", run_name(found.first.label, found.first.id)),
        ("Second", run_name(found.second.label, found.second.id)),
    )
    differences = listed(found.memories, _difference, limit=None, arrange=paragraphs)
    return paragraphs(runs, differences or Text("Neither run was given a memory."))


def expansion(found: Expansion) -> RenderableType:
    trace = listed(found.trace, lambda said: lines(dim(line(said.role).plain), quoted(said.text)))
    return paragraphs(
        lines(ident(found.ref), quoted(found.text)),
        section("Evidence", found.evidence and quoted(found.evidence)),
        section("Trace", trace),
        found.omitted and caution(found.omitted),
    )


def hit_card(hit: Hit) -> RenderableType:
    score = dim(f"score {hit.score:.2f} = {line(hit.parts.label).plain}") if hit.score else None
    return lines(
        joined(ident(hit.ref), "pinned" if hit.pinned else None, score), quoted(hit.text, brief=True)
    )


def left_out_card(left: LeftOut) -> RenderableType:
    heading = joined(ident(left.memory.ref), caution(line(left.reason.label).plain))
    return lines(heading, quoted(left.memory.text, brief=True))


def reason_line(reason: Reason) -> Text:
    query = Text.assemble("“", line(reason.query, 60), "”:") if reason.query else None
    step = dim(f"{reason.step_label.capitalize()}:") if reason.step_label else None
    version = dim(f"(version {reason.version})") if reason.version else None
    return joined(query or step, line(reason.label), version, by=" ")


def rewordings(row: Difference) -> Block:
    def show(each: Rewording) -> RenderableType:
        diff = quoted_marked(difference(abridged(each.diff)))
        return lines(dim(f"From version {each.old} to {each.new}"), diff)

    return listed(row.rewordings, show, limit=None)


def _difference(row: Difference) -> RenderableType:
    def side(fared: Side) -> Block:
        given = dim(f"Given {', '.join(seen.ref for seen in fared.versions)}") if row.rewordings else None
        return lines(reason_line(fared.reason), given if fared.given else None)

    text = rewordings(row) or quoted(row.first.text or row.second.text, brief=True)
    heading = joined(
        ident(row.id), Text(labels.DIFFERENCE[row.kind], "dim" if row.kind == "same" else "bold")
    )
    return lines(heading, text, fields(("First", side(row.first)), ("Second", side(row.second))))
