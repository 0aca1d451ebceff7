"""One erasure of a random target, with random decisions, made as a person would: preview, decide, confirm."""

from dataclasses import dataclass

from memdesk import Preview, Receipt
from tests.store.privacy.erasure.model.belonging import memory_of
from tests.store.privacy.erasure.model.reading import Reading, by_every_route
from tests.store.privacy.erasure.model.texts import markers_in

VERDICTS = ("erase", "redact", "redact-sentence", "keep")


@dataclass
class Erasure:
    kind: str
    target: str
    ids: list  # the subject's, if the target is one
    also: list
    decisions: dict
    preview: Preview
    receipt: Receipt
    before: Reading
    after: Reading
    routes: str  # all that could be read afterwards

    def markers_gone(self):
        return markers_in(str(self.before.sealed)) - markers_in(str(self.after.sealed))


def erase_something(history, copies, kinds=("subject", "subject", "memory", "version", "run")):
    desk, before = history.desk, Reading.of(history, copies)
    kind, target, person = _target(history, before, history.any(kinds))
    also = [person.nickname] if person and history.chance(0.6) else []
    also += [history.any(history.texts.names)] if history.chance(0.1) else []
    options = {kind: target} | ({"also": also} if also else {})

    decisions, preview = {}, desk.erase(**options, dry_run=True)
    if history.chance(0.6):
        decisions["all"] = _verdict(history, VERDICTS)
    mentions = _in_order(preview.mentions)
    for group in dict.fromkeys(mention.group for mention in mentions):
        decisions |= {group: _verdict(history, VERDICTS)} if history.chance(0.2) else {}
    decisions |= _one_by_one(history, mentions + _in_order(preview.quoting))
    preview = desk.erase(**options, decisions=decisions, dry_run=True)
    # Erasing a mention can bring others to light.
    decisions |= _one_by_one(history, [each for each in _in_order(preview.mentions) if not each.decision])
    preview = desk.erase(**options, decisions=decisions, dry_run=True)

    copies.copy_indexes()
    facts = {"request": history.maybe(history.request), "idempotency_key": history.key()}
    receipt = desk.erase(**options, decisions=decisions, confirm=preview.confirm, **facts)
    after, ids = Reading.of(history, copies), person.ids if person else []
    routes = by_every_route(history, after)
    return Erasure(kind, target, ids, also, decisions, preview, receipt, before, after, routes)


def _target(history, before, kind):
    versions = [
        version
        for memory in history.memories
        for version in sorted(before.sealed.keys() & before.sources.keys())
        if version.startswith(memory)
    ]
    runs = [run for run in history.labels if run in before.sealed]
    if history.chance(0.5):  # few versions have a retraction, which is a copy that another run made
        retracted = {memory_of(version) for version in versions if before.sealed[version].get("retraction")}
        versions = [version for version in versions if memory_of(version) in retracted] or versions
        runs = [run for run in runs if any(before.views[each].run_id == run for each in versions)] or runs
    if kind == "run" and runs:
        return kind, history.any(runs), None
    if kind in ("memory", "version") and versions:
        version = history.any(versions)
        return kind, version if kind == "version" else before.views[version].id, None
    person = history.any(history.people)
    return "subject", history.any(person.ids), person


def _in_order(mentions):
    return sorted(mentions, key=lambda mention: (mention.kind, mention.reason, mention.excerpt))


def _one_by_one(history, mentions):
    def possible(mention):
        return VERDICTS if mention.redactable else ("erase", "keep") if mention.erasable else ("keep",)

    return {mention.id: _verdict(history, possible(mention)) for mention in mentions if history.chance(0.4)}


def _verdict(history, choices):
    verdict = history.any(choices)
    return f"keep: {history.signed_text()}" if verdict == "keep" else verdict
