"""What must be true after an erasure. It is worked out from the history and the readings alone."""

import re
from collections import Counter

from memdesk import verify_receipt
from tests.store.privacy.erasure.model.belonging import Belonging, memory_of
from tests.store.privacy.erasure.model.texts import is_code, markers_in

REDACTIONS = ("redact", "redact-sentence")
_COUNTED = {"message": "messages", "tool_call": "tool_calls", "recall": "queries", "output": "outputs"}


class Oracle:
    def __init__(self, history, erasure):
        self.history, self.erasure = history, erasure
        self.before, self.after, self.preview = erasure.before, erasure.after, erasure.preview
        self.mentions = {mention.id: mention for mention in self.preview.mentions}
        self.names = markers_in(str(erasure.ids + erasure.also))

        belonging = Belonging(self.before, history.people)
        self.own = belonging.completed(belonging.to(erasure.kind, erasure.target))
        self.holds = belonging.held()
        self.held = set().union(*self.holds.values())
        spared = self.mentions.keys() - self.decided("erase") - self.listed_late()
        sparing = Belonging(self.before, history.people, spared)
        chosen = [sparing.to_mention(each) for each in self.decided("erase") if each[0] != "x"]
        self.found = sparing.completed(self.own.union(*chosen, (each.id for each in self.preview.quoting)))
        self.gone = self.found - self.held
        self.subject_stays = any(each.subject in erasure.ids for each in history.desk.subjects())
        if self.subject_stays:  # for a hold, and so do their ids and their request
            self.gone -= {
                record for record in self.own if record[0] == "p" or record in self.before.of_kind("x")
            }

    def decided(self, *verdicts):
        return {key for key, mention in self.mentions.items() if mention.decision in verdicts}

    def listed_late(self):
        """Memories that lose a version with an erased mention, and are mentions only because of it."""
        sought = self.names | self.quotable(self.own) - self.also_true_of_others()

        def is_late(mention):
            versions = self.records_of(mention.id)
            if markers_in(str([self.before.sealed[each] for each in versions])) & sought:
                return False
            return self.own.isdisjoint(self.before.views[each].run_id for each in versions)

        losing = {memory.id for memory in self.preview.memories + self.preview.derived}
        return {key for key in losing & self.mentions.keys() if is_late(self.mentions[key])}

    def quotable(self, records):
        """The markers in the text and the evidence of these versions. A retraction's text is a copy."""
        versions = [self.before.sealed.get(record, {}) for record in records if record[0] == "m"]
        prose = [
            (None if each.get("retraction") else each.get("text"), each.get("evidence")) for each in versions
        ]
        return markers_in(str(prose)) - self.history.names

    # 1. Nothing of the target can be read, unless the receipt says so.

    def targets_markers(self):
        """Those that were given for the target alone, or stand nowhere else, or that its memories say."""
        outside = {
            record: content for record, content in self.before.sealed.items() if record not in self.own
        }
        only_there = markers_in(str(self.before.sealed)) - markers_in(str(outside)) - self.history.names
        given = {
            marker
            for marker, homes in self.history.homes.items()
            if homes <= self.own and not all(self.has_lost(home, marker) for home in homes)
        }
        said = self.quotable(self.own) - self.of_other_sources()
        return only_there | self.names | ((given | said) - self.also_true_of_others())

    def has_lost(self, record, marker):
        """A quotation that outlasted its source's erasure or redaction can no longer be found."""
        content = str(self.before.sealed.get(record, "[redacted]"))
        return "[redacted]" in content and marker not in content

    def also_true_of_others(self):
        """Ordinary words are no quotation if they stay in the same memory, or are on record of a stranger."""
        own = [self.before.views[version] for version in self.own & self.before.sources.keys()]
        memories, subjects = {view.id for view in own}, {view.subject for view in own if view.subject}
        others = [
            version
            for version, view in self.before.of_kind("m").items()
            if version not in self.own
            and (view.id in memories or (view.subject and {view.subject} != subjects))
        ]
        return {marker for marker in self.quotable(others) if not is_code(marker)}

    def of_other_sources(self):
        """The markers that a merge has only from sources, or earlier versions, that stay."""
        versions, sources = self.own & self.before.sources.keys(), self.before.sources
        merged = {memory_of(each) for each in versions if sources[each] and not each.endswith("@1")}
        mixed = {each for each in versions if memory_of(each) in merged}
        earlier = {each for each in sources if memory_of(each) in merged}
        staying = earlier.union(*(sources[each] for each in mixed)) - self.own
        return self.quotable(staying) - self.quotable(versions - mixed)

    def in_broken_quotations(self, record):
        """A sentence that an earlier redaction has cut into is no longer the sentence that it quoted."""
        broken = (each for each in _sentences(self.before.sealed.get(record)) if "[redacted]" in each)
        return {marker for marker in markers_in(" ".join(broken)) - self.names if not is_code(marker)}

    def check_nothing_is_left(self, copies):
        markers, listed = self.targets_markers(), {kept["id"] for kept in self.erasure.receipt.kept}
        kept = listed.union(
            *(self.holds[hold] for hold in listed & self.holds.keys()),
            self.found - self.gone,
            (key for key, mention in self.mentions.items() if mention.held_by in listed),  # in all versions
            # What a hold leaves of the erasure becomes a request, which repeats this one's facts.
            (each.id for each in self.after.of_kind("x").values() if each.subject in self.erasure.ids),
        )
        allowed = set()
        for record, _, text in copies.readable():
            assert record not in self.gone, f"A copy of {record} still opens: {text}"
            left = markers_in(text) & markers
            is_receipt = record[0] == "x" and "." in record
            is_another_id = record[0] == "p" and record not in self.own  # which `also` may happen to name
            if not is_another_id and kept.isdisjoint(
                {record, memory_of(record.replace(".draft", ".receipt"))}
            ):
                unlisted = left - (self.history.signed - self.history.names if is_receipt else set())
                unlisted -= self.in_broken_quotations(record)
                assert not unlisted, f"{record} is not listed as kept, and has {unlisted}: {text}"
            allowed |= left
        assert markers_in(self.erasure.routes) & markers <= allowed
        in_records = markers_in(" ".join(opened.text for opened in copies.readable()))
        assert markers_in(copies.in_indexes()) <= in_records, "An index has words that no record has"
        assert not markers_in(copies.files().decode("latin-1")), "Text is in a file, unsealed"

    # 2. Every other record is as it was, or got exactly the decision on it.

    def check_decisions_are_followed(self):
        decisions = self.erasure.decisions
        assert not decisions.keys() & {each.id for each in self.preview.quoting}
        for key, mention in self.mentions.items():
            asked = decisions.get(key) or decisions.get(mention.group) or decisions.get("all") or ""
            verdict, _, reason = asked.partition(": ")
            if verdict != "keep" and not (mention.redactable if verdict in REDACTIONS else mention.erasable):
                verdict = ""
            if (mention.kept_because or "").startswith("Under legal hold"):
                assert self.records_of(key) & self.held, mention
            else:
                assert (mention.decision or "", mention.kept_because or "") == (verdict, reason), mention

    def check_only_real_mentions_are_listed(self):
        sought = self.names | self.quotable(self.found)
        for mention in (*self.preview.mentions, *self.preview.quoting):
            content = [self.before.sealed.get(record) for record in self.records_of(mention.id)]
            if mention.reason in ("quotes", "names_subject"):
                assert markers_in(str(content)) & sought, f"{mention} quotes nothing: {content}"
        about = {self.before.views[version].subject for version in self.own & self.before.sources.keys()}
        for step in self.preview.quoting:
            assert step.subject in {None, *about, *self.preview.names}, f"Nobody decided on {step}"

    def check_other_records(self):
        changed = {memory_of(record) for record in self.gone} | {each.id for each in self.preview.reopened}
        for record, content in self.before.sealed.items():
            now, mention = self.after.sealed.get(record), self.mentions.get(memory_of(record))
            verdict = mention and mention.decision
            if record[0] == "t" or (record[0] == "n" and "reason" not in content):
                continue  # derived from another record, and without words
            if record in self.gone:
                assert now is None, f"{record} was to be erased: {now}"
            elif record not in self.held and verdict in REDACTIONS:
                self.check_redacted(record, mention)
            elif record not in self.held and verdict == "erase" and record[0] == "x":
                assert not markers_in(str(now)), "Another person's request loses its words, and stays open"
            else:
                assert _without_hash(now) == _without_hash(content), f"{record} changed: {content} to {now}"
                was, shown = self.before.shown(record), self.after.shown(record)
                if was and memory_of(record) in changed:  # its place among the versions may have changed
                    was, shown = ({**each, "state": None, "pinned": None} for each in (was, shown))
                assert shown == was, f"{record} read {was}, and now reads {shown}"

    def check_redacted(self, record, mention):
        old, new = dict(self.before.sealed[record]), self.after.sealed.get(record)
        assert new, f"{record} was to be redacted, and is erased"
        if record in self.before.sources and self.before.views[record].run_id in self.found:
            old["evidence"] = None  # it is the erased run's words
        versions = self.records_of(mention.id) & self.before.sources.keys()
        if any(self.before.views[each].run_id in self.found for each in versions):
            old["scope"] = None  # which may have that run's label
        if old.get("text", "").startswith("{") and any(
            self.before.sealed.get(each, {}).get("text") == old["text"] for each in self.found
        ):
            old["text"] = None  # the whole of a task's state is quoted, with its keys
        sought, left = self.names | self.quotable(self.found), " ".join(_strings(new))
        for sentence in _sentences(old):
            markers = markers_in(sentence)
            if not markers & sought:
                assert sentence in left, f"{record} lost {sentence!r}: {new}"
            elif mention.decision == "redact":
                assert markers - sought - self.history.names <= markers_in(left), f"{record} lost too much"
            elif markers & self.names and old.get("text") and sentence in old["text"]:
                assert not markers & markers_in(new["text"]) - self.history.names, f"{sentence!r} is in {new}"

    def check_recall(self):
        """Where a replacement for fewer runs is erased, those runs get the memory that it replaced again."""
        erased = set(map(memory_of, self.gone))
        copies = (sources for copy, sources in self.before.sources.items() if memory_of(copy) in erased)
        overridden = {memory_of(source) for sources in copies for source in sources}
        for was, now in zip(self.before.recalled, self.after.recalled, strict=True):
            texts = {version: self.after.views[version].text for version in was if version not in self.gone}
            for version in now.keys() - texts.keys():
                assert (memory_of(version) in overridden, self.before.views[version].state) == (
                    True,
                    "active",
                )
            assert all(now.get(v) == text for v, text in texts.items() if "Likes" in text), (was, now)

    # 3. The preview, the effect and the receipt agree.

    def check_preview(self):
        preview, versions = self.preview, self.found & self.before.sources.keys() & self.before.sealed.keys()
        assert {memory.id for memory in preview.memories + preview.derived} == set(map(memory_of, versions))
        assert sorted(key for group in preview.groups for key in group.mentions) == sorted(self.mentions)
        assert sorted(preview.names) == sorted(self.erasure.ids), (preview.names, self.erasure.ids)
        for key in self.decided(*REDACTIONS):
            mention = self.mentions[key]
            shown = (
                mention.after_redaction if mention.decision == "redact" else mention.after_sentence_redaction
            )
            now = [
                text for record in self.records_of(key) for text in _strings(self.after.sealed.get(record))
            ]
            assert set(shown.splitlines()) <= {line for text in now for line in text.splitlines()}, mention

    def check_counts(self):
        found = self.found & self.before.sealed.keys()
        counts = {kind: vars(count) for kind, count in self.preview.counts.items()}
        assert self.erasure.receipt.counts == counts
        all_of_them, erased = (
            self.tally(found),
            self.tally(self.before.sealed.keys() - self.after.sealed.keys()),
        )
        for kind in ("versions", "runs", "review_notes", *_COUNTED.values()):
            assert (kind, counts[kind]["found"], counts[kind]["erased"]) == (
                kind,
                all_of_them[kind],
                erased[kind],
            )

    def check_receipt(self):
        receipt = self.erasure.receipt
        holds = {kept["id"] for kept in receipt.kept if kept["why"] == "hold"}
        assert holds == {hold.id for hold in self.preview.holds} <= self.holds.keys()
        by_holds = set().union(*(self.holds[hold] for hold in holds))
        assert self.found & self.held & self.before.sealed.keys() <= by_holds
        assert holds or not self.subject_stays
        assert {kept["id"]: kept["why"] for kept in receipt.kept if kept["why"] != "hold"} == {
            key: "decision" if self.mentions[key].decision else "undecided"
            for key in self.decided("keep", None)
            if not (self.mentions[key].kept_because or "").startswith("Under legal hold")
        }
        assert receipt.status == ("partial" if holds or self.decided(None) else "complete")
        verify_receipt(receipt.to_json(), self.history.desk.pubkey())

    def check_requests(self):
        for request in self.before.of_kind("x").values():
            if request.id in self.gone:
                assert request.id not in self.after.views
                assert self.erasure.receipt.id == request.id
            else:
                assert self.after.views[request.id].received == request.received

    def records_of(self, mention):
        return {record for record in self.before.sealed if memory_of(record) == mention}

    def tally(self, records):
        def kind(record):
            if record[0] == "s":
                return _COUNTED.get(self.before.views[record].kind)
            if record[0] == "n":
                return "reason" in self.before.sealed[record] and "review_notes"
            return {"m": "versions", "r": "runs"}.get(record[0])

        return Counter(map(kind, records))

    def check(self, copies):
        self.check_nothing_is_left(copies)
        self.check_decisions_are_followed()
        self.check_only_real_mentions_are_listed()
        self.check_other_records()
        self.check_recall()
        self.check_preview()
        self.check_counts()
        self.check_receipt()
        self.check_requests()


def _without_hash(content):
    """A note loses the hash of a write whose words were redacted."""
    return content and {name: value for name, value in content.items() if name != "request"}


def _strings(value):
    if isinstance(value, dict):
        value = [inner for name, inner in value.items() if name not in ("flags", "locator", "request")]
    if isinstance(value, list):
        return [text for inner in value for text in _strings(inner)]
    return [value] if isinstance(value, str) else []


def _sentences(content):
    return [part for text in _strings(content) for part in re.split(r'(?<=\.) |"', text)]
