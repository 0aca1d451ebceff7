"""The policy and its rules, tried on past proposals."""

from dataclasses import dataclass, field
from functools import partial

from rich.console import RenderableType
from rich.text import Text

from memdesk_console.render import health
from memdesk_console.render.layout import lines, paragraphs, quoted, section
from memdesk_console.render.marks import difference
from memdesk_console.render.words import actor, caution, dim, joined, line, when
from memdesk_console.tui.model import Entry, Listing, Page
from memdesk_console.tui.pages.entries import row
from memdesk_console.tui.query import Query
from memdesk_store.core import labels
from memdesk_store.core.display import counted
from memdesk_store.memory.policy.current import PolicyText
from memdesk_store.text.line_diff import line_diff

_OTHER_RULE = "The policy has no rule of this name, but memories that it approved are still live."


@dataclass(frozen=True)
class Rule:
    name: str


@dataclass(frozen=True)
class PolicyShown:
    text: str
    is_draft: bool
    based_on: int  # the version that was in force when the draft was begun


@dataclass(eq=False)
class PolicyPage(Page):
    """The policy in force or, with `draft`, one that is being tried on past proposals."""

    NAME = "Policy"

    draft: PolicyShown | None = field(default=None, repr=False)

    def fetch(self, query: Query) -> Listing:
        policy = self.desk.policy()
        if self.draft and self.draft.text == policy.text:
            self.draft = None  # it has been applied, so from now on the page follows what is in force
        shown = self.draft or PolicyShown(policy.text, False, policy.version)
        trial = self.desk.try_policy(shown.text if shown.is_draft else None)
        state = caution("a draft, not in force") if shown.is_draft else Text("the defaults")
        if policy.applied_by and policy.applied_at and not shown.is_draft:
            state = joined("in force since", when(policy.applied_at), "by", actor(policy.applied_by), by=" ")
        parts = [dim(labels.LATER_WRITES), health.trial(trial), section("Text", quoted(shown.text))]
        if shown.based_on != policy.version:
            state = caution("a draft of an older version")
            parts = [conflict(policy, shown.text), *parts, section("In force", quoted(policy.text))]
        entries = [Entry("policy", row("policy", state), partial(paragraphs, *parts))]
        entries += [
            Entry(
                f"rule/{rule.rule}",
                row(
                    "rule",
                    line(rule.rule),
                    caution(f"{rule.disagreed:,} disputed") if rule.disagreed else None,
                ),
                partial(health.rule_trial, rule),
                None if shown.is_draft else Rule(rule.rule),
                aside=counted(sum(rule.outcomes.values()), "match", "matches"),
            )
            for rule in trial.rules
            if rule.rule
        ]
        tried = {rule.rule for rule in trial.rules}
        entries += [
            Entry(
                f"rule/{name}",
                row("rule", line(name), dim("not listed")),
                partial(Text, _OTHER_RULE),
                Rule(name),
            )
            for name in policy.other_rules
            if name not in tried
        ]
        return Listing("The policy, tried on past proposals", entries, record=shown)


def conflict(theirs: PolicyText, draft: str) -> RenderableType:
    """Who has applied another policy since a draft was begun, and what the draft would change in it."""
    who = actor(theirs.applied_by) if theirs.applied_by else "Someone"
    heading = joined(who, caution("has changed the policy meanwhile. Your draft differs so:"), by=" ")
    return lines(heading, difference(line_diff(theirs.text, draft)))
