"""The store as its public methods show it."""

import io
from contextlib import suppress
from dataclasses import dataclass

from memdesk import NotFoundError
from tests.store.privacy.erasure.model.history import REFUSALS

_SHOWN = {
    "m": "text evidence state layer subject kind owner scope key details pinned expires_at",
    "r": "label subject project task conversation model agent_version parent_id quarantined erased",
    "s": "text name kind erased",
    "n": "reason",
    "h": "reason target until",
    "x": "subject reference ground received due authorised_by",
}


@dataclass
class Reading:
    """Every record at one moment. `views` has them under the ids that the database and the previews use."""

    views: dict
    sources: dict  # by version: those that it was derived from
    sealed: dict  # by record: its decrypted content
    recalled: list  # for each set of labels that a run has had: the texts that it recalls, by version
    nameless: set  # the runs about a subject who has been erased since

    @classmethod
    def of(cls, history, copies):
        desk, events = history.desk, history.desk.log()
        views, sources = {f"n{event.seq}": event for event in events}, {}
        for memory in desk.list() + desk.list(state="erased"):
            shown = desk.show(memory.id)
            for version in shown.versions:
                views[version.ref] = shown if version.ref == shown.ref else desk.show(version.ref)
                sources[version.ref] = {source.ref for source in version.derived_from}
        for run in desk.runs():
            views[run.id] = desk.runs(run.id)
            views |= {step.id: step for step in views[run.id].steps}
        views |= {each.id: each for each in (*desk.holds(), *desk.requests())}
        asked = list({str(labels): labels for labels in history.labels.values()}.values())[-5:]
        recalled = [{h.ref: h.text for h in desk.rehearse("likes", **each, limit=100).hits} for each in asked]
        nameless = {
            run for run, labels in history.labels.items() if labels["subject"] and not views[run].subject
        }
        return cls(views, sources, copies.look(), recalled, nameless)

    def of_kind(self, letter):
        return {record: view for record, view in self.views.items() if record[0] == letter}

    def shown(self, record):
        """The record's own fields, without those that repeat something of another record."""
        view = self.views.get(record)
        return view and {name: getattr(view, name) for name in _SHOWN[record[0]].split()}


def by_every_route(history, reading):
    """All that the reading methods return, as one text. Whatever they search for is never to be stored."""
    desk, pick, export = history.desk, history.random.choice, io.StringIO()
    word, subject = history.texts.word(), history.a_subject()
    history.unkept.add(word)
    desk.export(export)
    found = [reading.views, reading.recalled, desk.search("likes"), desk.inbox(), desk.groups(), desk.stale()]
    found += [desk.outputs(), desk.status(), desk.pulse(), desk.lessons(), desk.policy(), desk.try_policy()]
    found += [desk.subjects(), desk.tokens(), desk.whoami(), desk.erasure_progress(), list(desk.log_leaves())]
    found += [desk.proof(0), desk.checkpoint(), desk.pubkey(), desk.audit_report(), desk.verify()]
    found += [desk.projects(), desk.folders()]
    found += [*(desk.receipt(each.id) for each in desk.receipts())]
    with suppress(NotFoundError):
        found += [desk.subject(subject)]
        desk.export(export, subject=subject, format=pick(["json", "html"]))
    for output in desk.outputs(limit=2):
        with suppress(*REFUSALS):
            found += [desk.why(output.id)]
    for _ in range(2 if history.memories else 0):
        memory, run, other = pick(history.memories), pick(list(history.labels)), pick(list(history.labels))
        found += [desk.impact(memory), desk.lineage(memory), desk.why_not(run, memory)]
        found += [desk.context(memory), desk.last_decision(memory), desk.look_at(memory)]
        found += [desk.compare(run, other)]

    where = {"subject": subject, "agent": word, "source": word, "project": word}
    desk.inbox(query=word, **where), desk.groups(**where), desk.list(**where), desk.search(word, **where)
    desk.runs(query=word, agent=word, subject=subject), desk.outputs(word), desk.subjects(containing=word)
    desk.log(actor=word, subject=subject), desk.receipts(subject=subject), desk.try_policy(f"# {word}")
    desk.rehearse(word, subject=subject, agent=word, project=word, task=word, conversation=word)
    desk.list(filters={word: 1}), desk.search(word, filters={word: 1}), desk.rehearse(word, filters={word: 1})
    with suppress(NotFoundError):
        desk.erase(project=history.project, dry_run=True)
    with suppress(NotFoundError):
        desk.lessons(skill=word, project=history.project, subject=subject)
    return repr(found) + export.getvalue()
