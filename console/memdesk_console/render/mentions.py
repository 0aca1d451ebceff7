"""An erasure's mentions: what each choice would make of one, and what has been decided."""

from collections.abc import Sequence

from rich.console import RenderableType
from rich.text import Text

from memdesk_console.render.layout import LIST_LIMIT, Block, fields, indented, lines, listed, quoted
from memdesk_console.render.words import caution, dim, ident, joined, line
from memdesk_store.core import labels
from memdesk_store.core.display import counted
from memdesk_store.privacy.erasure import choices
from memdesk_store.privacy.erasure.views import Mention, MentionGroup, Preview


def conversations(plan: Preview) -> Block:
    """Every mention, under its conversation."""
    return listed(choices.grouped(plan), lambda each: conversation(*each, limit=None), limit=None)


def conversation(
    group: MentionGroup, mentions: Sequence[Mention], *, limit: int | None = LIST_LIMIT
) -> RenderableType:
    heading = joined(ident(group.id), conversation_name(group), dim(counted(len(mentions), "mention")))
    return lines(heading, indented(listed(mentions, mention_card, limit=limit)))


def conversation_name(group: MentionGroup) -> Text:
    about = joined("about", line(group.subject, 60), by=" ") if group.subject else None
    return joined(Text(line(group.label or "No conversation", 60).plain, "bold"), about)


def mention_card(mention: Mention, *, with_choices: bool = False) -> RenderableType:
    """An undecided mention shows what each choice would do, and a decided one what will be done."""
    heading = joined(
        ident(mention.id),
        f"{labels.spaced(mention.kind)} {labels.MENTION_REASON[mention.reason]}",
        verdict(mention),
    )
    after, remark = choices.reading(mention), dim(line(mention.remark).plain) if mention.remark else None
    facts = fields(
        ("Will read", quoted(after) if after is not None and not with_choices else None),
        ("Kept because", mention.kept_because and line(mention.kept_because)),
        *(_choices(mention) if with_choices or mention.decision is None else ()),
    )
    return lines(heading, indented(lines(quoted(mention.excerpt, brief=True), remark, facts)))


def outcomes(plan: Preview) -> Text:
    """What will happen to each mention, on a line each. One `Text` lays out quickly."""
    rows = (
        joined(
            ident(mention.id),
            line(group.label or labels.spaced(mention.kind), 24),
            verdict(mention),
            dim(line(choices.reading(mention) or mention.kept_because or mention.excerpt).plain),
        )
        for group, mentions in choices.grouped(plan)
        for mention in mentions
    )
    return joined(*rows, by="\n")


def verdict(mention: Mention) -> Text:
    label = choices.outcome(mention)
    return Text(label, "bold") if mention.decision else caution(label)


def _choices(mention: Mention) -> list[tuple[str, Block]]:
    if mention.held_by:
        return []
    if not mention.erasable:
        return [(labels.MENTION_CHOICE["keep"], Text(labels.ONLY_KEPT))]
    erased = labels.MENTION_ERASED.get(mention.kind)
    return [
        (
            labels.MENTION_CHOICE["redact-sentence"],
            mention.after_sentence_redaction and quoted(mention.after_sentence_redaction),
        ),
        (labels.MENTION_CHOICE["redact"], mention.after_redaction and quoted(mention.after_redaction)),
        (labels.MENTION_CHOICE["erase"], erased and caution(f"Takes {erased}")),
    ]
