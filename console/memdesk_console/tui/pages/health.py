"""How the store is doing, its policy, and who may use its server."""

from dataclasses import dataclass
from functools import partial

from rich.console import RenderableType
from rich.text import Text

from memdesk_console.connect import checkup
from memdesk_console.render import health
from memdesk_console.render.layout import fields, lines, quoted
from memdesk_console.render.words import BAD, GOOD, caution, dim, joined, line, when
from memdesk_console.tui.model import Entry, Listing, Page
from memdesk_console.tui.pages.entries import link_entry, memory_entry, numbered, row
from memdesk_console.tui.pages.erasure import SweepPage
from memdesk_console.tui.pages.memories import StalePage
from memdesk_console.tui.pages.policy import PolicyPage
from memdesk_console.tui.pages.why import RehearsalPage
from memdesk_console.tui.query import Query
from memdesk_store.core import labels
from memdesk_store.core.display import counted
from memdesk_store.memory.credentials import Token
from memdesk_store.service.notifications.channels import Channel

_STALE = "Active memories that no run uses, that their writer doubted, or that are due for review."
_SWEEP = "A preview of what is past its retention, which a sweep erases for good."
_REHEARSE = "Type a query with a run's labels, and see what it would recall and why not the rest."


class HealthPage(Page):
    NAME = "Health"

    def fetch(self, query: Query) -> Listing:
        desk, status, policy = self.desk, self.desk.status(), self.desk.policy()
        problems = len(status.attention)
        verdict = (
            caution(f"{counted(problems, 'thing needs', 'things need')} attention")
            if problems
            else Text("all is well", GOOD)
        )
        entries = [
            Entry("status", row("status", verdict), partial(health.status, status)),
            link_entry("stale", "memories to confirm or expire", StalePage(desk), _STALE),
            link_entry(
                "policy", counted(len(policy.rules), "rule"), PolicyPage(desk), partial(quoted, policy.text)
            ),
            link_entry("retention", "what a sweep would erase", SweepPage(desk), _SWEEP),
            link_entry("rehearse", "what an agent would recall", RehearsalPage(desk), _REHEARSE),
            link_entry(
                "tokens",
                "who may use the server",
                TokensPage(desk),
                "Enter lists them, for an administrator.",
            ),
            link_entry(
                "channels",
                "who is told of work",
                ChannelsPage(desk),
                "Enter lists them, for an administrator.",
            ),
        ]
        return Listing("Health and upkeep", entries)


@dataclass(eq=False)
class ScanPage(Page):
    """What one scan flagged. It keeps only ids, so that an erasure empties a row here too."""

    NAME = "Scan"

    scanned: int
    flagged: int
    refs: list[str]

    def fetch(self, query: Query) -> Listing:
        start = query.after or 0
        refs = self.refs[start : start + query.limit]
        entries = numbered([memory_entry(self.desk.show(ref, limit=1)) for ref in refs], start)
        cap = f". These are the riskiest {len(self.refs):,}" if len(self.refs) < self.flagged else ""
        title = f"Scanned {self.scanned:,}: {self.flagged:,} flagged{cap}"
        return Listing(title, entries, start + len(refs) < len(self.refs), "Nothing is flagged.")


class TokensPage(Page):
    NAME = "Tokens"

    def fetch(self, query: Query) -> Listing:
        tokens = self.desk.tokens(limit=query.limit, after=query.after)
        entries = [
            Entry(
                t.id,
                row(t.role, line(t.name), None if t.active else dim("ended")),
                partial(_token, t),
                t,
                cursor=t.id,
            )
            for t in tokens
        ]
        none = "There are no tokens. `memdesk token create NAME --role ROLE` makes one."
        return Listing("Newest first", entries, len(tokens) == query.limit, none)


def _token(token: Token) -> RenderableType:
    facts = fields(
        ("Role", token.role),
        ("Agents", joined(*map(line, token.agents), by=", ")),
        ("Projects", joined(*map(line, token.projects), by=", ")),
        ("Subjects", f"{token.subjects:,}" if token.subjects else None),
        ("Made", when(token.created_at)),
        ("Expiry", when(token.expires_at) if token.expires_at else "never"),
    )
    return lines(Text(line(token.name).plain, "bold"), facts)


class ChannelsPage(Page):
    NAME = "Channels"

    def fetch(self, query: Query) -> Listing:
        entries = [
            Entry(
                c.id,
                row(c.service, line(c.name), caution("failing") if c.failure else None),
                partial(_channel, c),
            )
            for c in self.desk.channels()
        ]
        none = f"{labels.NO_CHANNELS} `memdesk channel add NAME URL` adds one."
        return Listing("Where notifications go", entries, empty=none)


def _channel(channel: Channel) -> RenderableType:
    facts = fields(
        ("Service", channel.service),
        ("Digest", channel.digest),
        ("Last sent", when(channel.sent_at) if channel.sent_at else "never"),
        ("Failure", channel.failure and caution(channel.failure)),
    )
    return lines(Text(line(channel.name).plain, "bold"), facts)


class DoctorPage(Page):
    NAME = "Doctor"
    LIVE = False  # the check-up writes a test memory, which would cause another reload

    def fetch(self, query: Query) -> Listing:
        connections = checkup.findings()
        entries = [
            Entry(
                f"{f.name} {number}" if f in connections else f.name,
                row(Text("ok", GOOD) if f.ok else Text("failed", BAD), f.name),
                partial(line, f.detail),
            )
            for number, f in enumerate([*self.desk.doctor(), *connections])
        ]
        return Listing("The store's check-up", entries)
