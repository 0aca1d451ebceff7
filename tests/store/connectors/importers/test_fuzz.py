import csv
import io
import json
import os
import re
from contextlib import suppress
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memdesk_store.connectors.importers.registry import FORMATS
from memdesk_store.connectors.intake.importing import import_path
from memdesk_store.connectors.parsing import outline
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.source_records import SourceMemory
from memdesk_store.connectors.sync import passages
from memdesk_store.connectors.sync.text_file import TextFile
from memdesk_store.core.errors import InputError
from memdesk_store.storage.store import Caller
from tests.store.connectors.importers.test_codex import MEMORIES
from tests.store.connectors.samples import (
    DOCUMENTS,
    encoded,
    write,
    write_tree,
)

ODD = [
    None,
    True,
    -1,
    0,
    2**70,
    1e308,
    float("nan"),
    "",
    " ",
    "\0\ud800",
    "x" * 2000,
    "9999-12-31T23:59-23:00",
    "0001-01-01",
    [],
    {},
    [[None]],
    [{}],
    {"id": []},
    "[1]",
]
MARKS = [
    "\n",
    "\n\n",
    "  ",
    "\t",
    "- ",
    "1. ",
    "# ",
    "---",
    "```",
    "<!--",
    "-->",
    ":",
    "> ",
    '"',
    ",",
    ";",
    "[",
    "]",
    "{",
    "}",
    "\\",
    "\0",
    "\xa0",
    "\u2028",
    "word",
]
ENDS = ["\n", "\n\n", " \r\n"]
soup = st.lists(st.sampled_from(MARKS), max_size=40).map("".join)


def mangled(value, random):
    """With one value, at any depth, replaced."""
    if not (isinstance(value, dict | list) and value) or random.random() < 0.1:
        return random.choice(ODD)
    copy = value.copy()
    key = random.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    copy[key] = mangled(copy[key], random)
    return copy


def memories_in(format, name, text):
    records = FORMATS[format].read(File.upload(name, text.encode()), lambda done, total: None)
    return [record for record in records if isinstance(record, SourceMemory)]


@pytest.mark.parametrize("format", DOCUMENTS)
@pytest.mark.both_engines
@pytest.mark.slow
def test_a_damaged_source_is_imported_or_refused_and_the_store_stays_sound(desk, store, format):
    name, content = DOCUMENTS[format]
    random, caller, imported = Random(format), Caller.person(store), 0
    for _ in range(int(os.environ.get("FUZZ_ROUNDS", 30))):
        data = encoded(content)
        if isinstance(content, str) or random.random() < 0.2:
            at = random.randrange(len(data))
            data = data[:at] + random.choice(MARKS).encode() + data[at + random.randrange(9) :]
        else:
            changed = mangled(content, random)
            data = encoded(changed) if isinstance(changed, dict | list) else b"null"
        with suppress(InputError):
            import_path(caller, File.upload(name, data), format=random.choice([format, None]))
            imported += 1
    assert imported
    desk.verify()


@given(soup)
def test_markdown_items_stand_on_their_lines_and_never_overlap(body):
    written, last = body.split("\n"), 0
    for item in outline.items(body):
        assert last < item.line <= item.last_line <= len(written)
        assert item.text.split("\n")[-1].strip() in written[item.last_line - 1]
        last = item.last_line


@given(
    st.lists(
        st.sampled_from(["\n", "\n\n", "    ", "* ", "1. ", "```", ":", "> ", "[a]: ", "|"]), max_size=30
    )
)
def test_markdown_without_headings_or_comments_loses_no_word(marks):
    body = "".join(mark + f"w{number}." * (number % 3 > 0) for number, mark in enumerate(marks))
    kept = " ".join(f"{item.text} {item.section}" for item in outline.items(body))
    assert set(re.findall(r"w\d+", kept)) == set(re.findall(r"w\d+", body))


@given(st.lists(soup.map(str.strip).filter(bool), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_what_a_csv_writer_wrote_is_read_back(texts, separator):
    saved = io.StringIO()
    csv.writer(saved, delimiter=separator).writerows([("id", "text"), *enumerate(texts)])
    assert [memory.text for memory in memories_in("csv", "a.csv", saved.getvalue())] == texts


@given(st.lists(soup.filter(str.strip), min_size=1, max_size=5), st.sampled_from([None, 0, 2]), st.booleans())
def test_json_is_read_back_in_any_layout(texts, indent, as_array):
    records = [{"text": text} for text in texts]
    saved = "\n".join(
        json.dumps(one, indent=indent, ensure_ascii=False) for one in ([records] if as_array else records)
    )
    assert [memory.text for memory in memories_in("json", "a.json", saved)] == texts


@pytest.mark.parametrize(
    ("format", "name", "sound"),
    [
        *(("codex", name, text) for name, text in MEMORIES.items()),
        ("claude-code", "MEMORY.md", "- [Tea](tea.md) — and [[cups]]\n  more\n- A fact\n"),
        ("claude-code", "tea.md", "---\nname: tea\nmetadata:\n  modified: 2026-03-01\n---\nTea.\n"),
    ],
)
def test_a_damaged_file_in_a_memory_folder_is_read_or_reported(tmp_path, format, name, sound):
    random, folder = Random(name), write_tree(tmp_path / "memory", {"memory_summary.md": "- Sound."})
    for _ in range(int(os.environ.get("FUZZ_ROUNDS", 30))):
        at, marks = random.randrange(len(sound)), random.choices(MARKS, k=3)
        write(folder / name, sound[:at] + "".join(marks) + sound[at + random.randrange(9) :])
        records = FORMATS[format].read(File(folder), lambda done, total: None)
        assert name == "memory_summary.md" or any(
            "Sound." in getattr(one, "text", "") for one in list(records)
        )


@given(st.lists(st.sampled_from(["- ", "* ", "1.  ", "  - ", "  ", "", "# ", "> "]), max_size=8), st.data())
def test_rewriting_one_passage_leaves_the_others_as_they_read(tmp_path_factory, starts, data):
    content = "- first\n" + "".join(
        f"{start}w{n}{data.draw(st.sampled_from(ENDS))}" for n, start in enumerate(starts)
    )
    file = TextFile(write(tmp_path_factory.getbasetemp() / "a.md", content))
    before = [passage.text for passage in passages.bullets(file.text)]
    old = data.draw(st.sampled_from(before))
    with suppress(InputError):
        passages.replace(file, passages.bullets, old, "new\nwords")
        assert [one.text for one in passages.bullets(file.text)] == [
            text if text != old else "new\nwords" for text in before
        ]
