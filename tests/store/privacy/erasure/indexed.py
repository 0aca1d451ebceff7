"""What the index of mentions is held to: a search that reads every record, and a reader of old copies."""

from contextlib import closing

from memdesk_store.privacy.erasure import mention_index, outside, ownership, scanning
from memdesk_store.recall import snapshots
from memdesk_store.service.opening import open_store
from memdesk_store.storage.db.tables import SealedRow
from memdesk_store.storage.host.home import Home
from memdesk_store.storage.record_fields import texts_in
from memdesk_store.storage.records import source_of


def use_short_spans(monkeypatch, events=8):
    monkeypatch.setattr(mention_index, "SPAN", events)
    monkeypatch.setattr(mention_index, "LEAST_RECORDS", 2)
    monkeypatch.setattr(mention_index, "MOST_LEFT_OUT", 2)


def compare_every_search(monkeypatch):
    """From now on, a search fails unless it gives exactly what the full scan does, in the same order."""
    scan = scanning.scan

    def compared(tx, matcher, *, leaving_out):
        found = scan(tx, matcher, leaving_out=leaving_out)
        assert (list(found.hits.items()), found.import_roots) == full_scan(tx, matcher, leaving_out)
        return found

    monkeypatch.setattr(scanning, "scan", compared)


def full_scan(tx, matcher, leaving_out):
    hits, roots = [], set()
    for record in tx.stream(SealedRow, SealedRow.tenant == tx.tenant):
        if record.id[0] == "p" or record.id.endswith(".draft") or not (content := ownership.read(tx, record)):
            continue
        if (source := source_of(content)) and source.on_disk:
            roots.update(outside.paths_to_search(ownership.source_today(tx, record.id, source)))
        finds = [(text, found) for text in texts_in(content) for found in matcher.find(text)]
        if finds and record.id not in leaving_out:
            hits.append((record.updated_seq, record.id, finds))
    return [(record, finds) for _, record, finds in sorted(hits)], roots


def summaries_in(folder):
    return sorted(folder.glob("*.mentions.*"))


def opened(*folders):
    """What today's keys get out of the summaries in these folders, as one text."""
    with closing(open_store(Home.locate())) as store, store.reading("default") as tx:
        found = []
        for file in (file for folder in folders for file in summaries_in(folder)):
            tx.caches.folder = file.parent
            found += [saved[0]] if (saved := snapshots.read(tx, file.name, mention_index._FORMAT)) else []
        return b"\n".join(found).decode(errors="replace")
