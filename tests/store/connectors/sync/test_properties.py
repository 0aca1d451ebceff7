"""On seeded random files of every writable format, a sync changes what was decided and no other byte."""

import json
import re
from itertools import count
from random import Random

import pytest
from langgraph.store.sqlite import SqliteStore

from tests.store.connectors.samples import write, write_tree
from tests.store.connectors.sync.test_sync import check_in_step, files

ENCODINGS = [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-8", "\r\n"), ("utf-16", "\n")]
WORDS = ["kiln", "glaze", "Zoë’s", "茶", "`clay`", "**slip**", "wheel,", "10:30", "(dry)", "a|b"]
MARK = re.compile(r"mark\d+x")


class Author:
    """Writes files in which each line of a memory has a mark of its own, and no other line has one."""

    def __init__(self, seed):
        self.random, self._marks = Random(seed), count()

    def words(self):
        return " ".join([f"mark{next(self._marks)}x", *self.random.sample(WORDS, 3), "fired."])

    def block(self, tail=""):
        pick, words = self.random.choice, self.words
        marker = pick(["- ", "* ", "-   "])
        inside = "\n" + " " * len(marker)
        shapes = [
            lambda: f"{marker}{words()}{tail}\n{marker}{words()}{tail}  ",
            lambda: f"{marker}{words()}{inside}{words()}{tail}",
            lambda: f"{marker}{words()}{inside}- {words()}{tail}",
            lambda: f"Never:\n{marker}{words()}{tail}",
            lambda: f"1. {words()}{tail}\n2. {words()}{tail}",
            lambda: f"{words()}\n{words()}",
            lambda: f"| {words()} |\n|---|\n| {words()} |",
            lambda: f"{words()}\n```sh\n# {words()}\n```",
        ]
        return pick(["", "## Firing\n", "<!-- mine -->\n", "---\n\n"]) + pick(shapes)()

    def markdown(self, *more, tail=""):
        blocks = [*(self.block(tail) for _ in range(4)), *more]
        self.random.shuffle(blocks)
        return "# Studio\n\n" + "\n\n".join(blocks) + self.random.choice(["", "\n", "\n\n"])

    def document(self):
        fields = [f"description: {self.words()}", f"description: >\n  {self.words()}", "name: pots"]
        front = self.random.choice(["", *(f"---\ntype: user\n{field}\n---\n\n" for field in fields)])
        return f"{front}{self.words()}  \n\n    {self.words()}\n{self.words()}" + self.random.choice(
            ["", "\n"]
        )

    def entries(self):
        return "\n§\n".join("\n".join(self.words() for _ in range(n % 2 + 1)) for n in range(4))

    def tree(self, format):
        if format == "claude-code":
            links = [f"[T](t{n}.md) — {self.words()}" for n in range(4)]
            pointers = f"- {links[0]} · {links[1]}", f"- {links[2]}\n  {self.words()}\n- {links[3]}"
            topics = {f"projects/p/memory/t{n}.md": self.document() for n in range(5)}
            index = self.markdown(*(f"## Files\n{each}" for each in pointers))
            return topics | {"projects/p/memory/MEMORY.md": index, "CLAUDE.md": self.markdown()}
        if format == "hermes":
            return {"memories/MEMORY.md": self.entries(), "memories/USER.md": self.entries() + "\n"}
        if format in ("openai-agents", "codex"):
            handbook = {"MEMORY.md": self.markdown(tail=" [Task 1]"), "skills/s/SKILL.md": self.document()}
            sign = "phase_two_selection.json" if format == "openai-agents" else "memory_summary.md"
            return handbook | {sign: "v1\n"}
        names = {
            "markdown": ["a.md", "deep/b.md"],
            "openclaw": ["SOUL.md", "USER.md", "memory/2026-03-01.md"],
            "cline": ["memory-bank/progress.md", ".clinerules"],
        }
        return {name: self.markdown() for name in names[format]}

    def saved(self, tree):
        encoding, end = self.random.choice(ENCODINGS)
        return {name: text.replace("\n", end).encode(encoding) for name, text in tree.items()}, encoding


def patched(before, diff):
    """Apply a unified diff strictly, as `patch` would."""
    old, new, at = before.splitlines(keepends=True), [], 0
    lines = diff.replace("\n\\ No newline at end of file\n", "\0\n").splitlines(keepends=True)[2:]
    for line in (line.removesuffix("\0\n") for line in lines):
        if hunk := re.match(r"@@ -(\d+)(,0)?", line):
            start = int(hunk[1]) - (0 if hunk[2] else 1)
            new, at = new + old[at:start], start
            continue
        if line[0] != "+":
            assert old[at] == line[1:]
            at += 1
        new += [line[1:]] * (line[0] != "-")
    return "".join(new + old[at:])


def sync_as_shown(desk, folder, encoding):
    """Sync, check that exactly the dry run's diff was written, and return the texts before and after."""

    def texts():
        own = {path: "utf-8" if "-memdesk-" in path.name else encoding for path in files(folder)}
        return {str(path): path.read_bytes().decode(codec) for path, codec in own.items()}

    before, stored = texts(), files(folder)
    [shown] = desk.sync(dry_run=True)
    assert files(folder) == stored
    [done] = desk.sync(plans=[shown.plan])
    assert (done.ok, done.written, done.imported.new, done.imported.changed) == (True, shown.written, 0, 0)
    wanted = before | {path: patched(before.get(path, ""), diff) for path, diff in shown.diffs.items()}
    removed = [path for path, diff in shown.diffs.items() if "\n+++ /dev/null\n" in diff]
    assert texts() == {path: text for path, text in wanted.items() if path not in removed}
    assert all(data == stored[path] for path, data in files(folder).items() if str(path) not in shown.diffs)
    return before, texts()


def check_removed_only(before, after, marks):
    """The marks are gone, and so is nothing but their lines, a divider or a file that was the memory."""
    for path, text in before.items():
        assert MARK.findall(after.get(path, "")) == [mark for mark in MARK.findall(text) if mark not in marks]
        if path in after:
            own = r"§|\|---\||```|\s*$|<!-- -->|.*\(t[01]\.md\)"
            was, now = (
                [line for line in t.splitlines() if not re.match(own, line)] for t in (text, after[path])
            )
            assert now == [line for line in was if marks.isdisjoint(MARK.findall(line))]


FORMATS = ["markdown", "claude-code", "hermes", "openclaw", "cline", "openai-agents", "codex"]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("format", FORMATS)
def test_only_what_was_decided_changes(desk, tmp_path, format, seed):
    author = Author(f"{format} {seed}")
    tree, encoding = author.saved(author.tree(format))
    folder = write_tree(tmp_path / "source", tree)
    assert desk.import_(folder, format=format).problems == []
    memories = sorted(desk.list(), key=lambda memory: memory.text)
    found = [mark for m in memories for mark in MARK.findall(" ".join([m.text, *m.details.values()]))]
    assert sorted(found) == sorted(MARK.findall(" ".join(data.decode(encoding) for data in tree.values())))

    desk.approve(memories.pop().id)
    before, after = sync_as_shown(desk, folder, encoding)
    assert after == before

    for turn, memory in enumerate(author.random.sample(memories, min(len(memories), 4))):
        parts = {
            "text": memory.text,
            "description": memory.details.get("description"),
            "hint": memory.details.get("index"),
        }
        if turn % 2:
            desk.reject(memory.id)
        else:
            name = author.random.choice([name for name, value in parts.items() if value and ">" not in value])
            mark = author.random.choice(MARK.findall(parts[name]))
            desk.edit(memory.id, approve=True, **{name: parts[name].replace(mark, f"{mark} anew")})
        before, after = sync_as_shown(desk, folder, encoding)
        if format == "codex":
            assert (len(after), after | before) == (len(before) + 1, after)
        elif turn % 2:
            check_removed_only(before, after, set(MARK.findall(str(parts))))
        else:
            assert after == {path: text.replace(mark, f"{mark} anew") for path, text in before.items()}
    check_in_step(desk, folder)


class Mem0:
    """The calls that sync makes of mem0's client."""

    def __init__(self, texts):
        self.texts, self._deleted = texts, set()

    def get(self, key):
        return {"memory": self.texts[key]} if key in self.texts else None

    def update(self, key, text):
        self.texts[key] = text

    def delete(self, key):
        del self.texts[key]
        self._deleted.add(key)

    def history(self, key):
        return [{"event": "DELETE"}] * (key in self._deleted)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("format", ["langgraph", "mem0"])
def test_only_the_decided_record_of_a_store_changes(desk, tmp_path, format, seed):
    author = Author(seed)
    wanted = {str(number): author.words() for number in range(6)}
    client = Mem0(dict(wanted)) if format == "mem0" else None
    with SqliteStore.from_conn_string(str(tmp_path / "store.db")) as store:
        for key, text in wanted.items():
            store.put(("pots",), key, {"text": text, "shelf": key})
        export = {"results": [{"id": key, "memory": text, "hash": "0"} for key, text in wanted.items()]}
        desk.import_(write(tmp_path / "all.json", json.dumps(export)) if client else tmp_path / "store.db")
        for turn, memory in enumerate(author.random.sample(sorted(desk.list(), key=lambda m: m.text), 4)):
            assert desk.sync(client=client)[0].written == []
            key = next(key for key, text in wanted.items() if text == memory.text)
            if turn % 2:
                desk.reject(memory.id)
                del wanted[key]
            else:
                wanted[key] = desk.edit(memory.id, author.words(), approve=True).text
            [shown] = desk.sync(dry_run=True, client=client)
            assert [patched(f"{memory.text}\n", diff).strip() for diff in shown.diffs.values()] == [
                wanted.get(key, "")
            ]
            assert desk.sync(client=client, plans=[shown.plan])[0].written == shown.written
            held = {item.value["shelf"]: item.value["text"] for item in store.search(("pots",))}
            assert (client.texts if client else held) == wanted
    assert len(desk.inbox()) == 2
