"""The audit log."""

from dataclasses import replace
from functools import partial

from rich.console import RenderableType
from rich.text import Text

from memdesk import Event
from memdesk_console.render.layout import fields, lines, listed, paragraphs, section
from memdesk_console.render.memories import memory_brief
from memdesk_console.render.words import actor, caution, dim, ident, joined, line, plain, run_name, when
from memdesk_console.tui.model import Entry, Link, Listing, Page
from memdesk_console.tui.pages.entries import row, snippet
from memdesk_console.tui.query import Query
from memdesk_store.core import labels
from memdesk_store.core.display import to_json
from memdesk_store.core.ids import version_id
from memdesk_store.storage.log.events import ACTIONS

_ACTION_PARTS = tuple(dict.fromkeys(half for action in ACTIONS for half in action.split(".")))


class LogPage(Page):
    NAME = "Log"
    FILTERS = {  # noqa: RUF012
        "action": (*_ACTION_PARTS, *ACTIONS),
        **dict.fromkeys(("actor", "memory", "run", "subject", "since", "until"), ()),
    }

    def fetch(self, query: Query) -> Listing:
        events = self.desk.log(limit=query.limit, before=query.after, **query.where)
        return Listing(
            "Every change and recall, newest first",
            list(map(self._entry, events)),
            len(events) == query.limit,
        )

    def _entry(self, event: Event) -> Entry:
        memory = event.memory_id and (
            version_id(event.memory_id, event.version) if event.version else event.memory_id
        )
        link = Link("memory", memory) if memory else Link("run", event.run_id) if event.run_id else None
        about = ident(memory) if memory else line(event.run or event.run_id or "", 24)
        words, happened = labels.spaced(event.action), labels.happened(event)
        remark = happened.removeprefix(words).lstrip(", ")  # what the narrow column has no room for
        shown = row(
            Text(words if happened.startswith(words) else "expiry changed"),
            line(event.actor.name, 20),
            about,
            caution(remark) if remark else None,
            event.reason and dim(snippet(event.reason).plain),
            width=18,
        )
        entry = Entry(
            str(event.seq),
            shown,
            partial(_card, event, memory),
            link=link,
            when=when(event.at),
            cursor=event.seq,
        )

        def with_proof() -> Entry:
            proof = self.desk.proof(event.seq)
            card = paragraphs(
                _card(event, memory),
                section("The memory", memory_brief(self.desk.show(memory)) if memory else None),
                section("Proof that it is in the signed log", listed(proof.inclusion, dim, limit=None)),
            )
            return replace(entry, detail=lambda: card)

        return replace(entry, expand=with_proof)


def _card(event: Event, memory: str | None) -> RenderableType:
    details = {name: value for name, value in event.detail.items() if name not in ("before", "after")}
    facts = fields(
        ("Action", event.action),
        ("When", when(event.at)),
        ("By", actor(event.actor)),
        ("Reason", event.reason and plain(event.reason)),
        ("Memory", memory and ident(memory)),
        ("Run", event.run_id and run_name(event.run, event.run_id)),
        ("Step", event.step_id and ident(event.step_id)),
        ("Subject", event.subject and line(event.subject)),
        *(
            (name.capitalize(), line(to_json(value, indent=None).strip('"'), 200))
            for name, value in details.items()
        ),
    )
    return lines(joined(Text(f"Event {event.seq}", "bold"), labels.happened(event)), facts)
