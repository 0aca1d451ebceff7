"""The memory folder that Codex and the OpenAI Agents SDK both keep."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from memdesk_store.connectors.parsing import outline
from memdesk_store.connectors.parsing.fields import Fields, as_time
from memdesk_store.connectors.parsing.lines import read_mended
from memdesk_store.connectors.source_records import Problem, Remark, SourceMemory, SourceRun, by_shape
from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError

HANDBOOK, SUMMARY, RAW = "MEMORY.md", "memory_summary.md", "raw_memories.md"
OUR_NOTE = re.compile(r"-memdesk-[0-9a-f]{12}\.md$")  # a note that sync wrote, which is no memory

_MAX_RAW = 64 * 2**20
_HEADER = re.compile(r"(?:\w++:.*+\n)*+")
_THREAD = re.compile(r"^## Thread `([^`\n]++)`[ \t]*+\n", re.MULTILINE)
_TASK = re.compile(r"Task (\d++)")
_TAGS = re.compile(r"(?: ?\[(?:Tasks? \d[^\]\n]{0,40}|ad-hoc note)\],?){1,30}$")
_SOURCE = re.compile(r"\b(?:thread|rollout)_id=([^\s,)]++)")
_UPDATED = re.compile(r"\bupdated_at=([^\s,)]++)")
_CWD = re.compile(r"\bcwd=(.{1,1000}?)(?:, \w+=|\)(?: |$))")
_APPLIES_TO = re.compile(r"^applies_to:(.*)", re.MULTILINE)
_NOTE_TIME = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d)-(\d\d)-(\d\d)")


class HandbookEntry(NamedTuple):
    memory: SourceMemory
    runs: Sequence[str] = ()  # the ids of the runs that it was drawn from
    last_line: int | None = None  # None if the memory is the whole of its file
    cwd: str | None = None  # where the first of those runs took place


@dataclass(frozen=True)
class Folder:
    tool: str
    path: Path
    run: Callable[[str], SourceRun]

    def entries(self) -> Iterator[HandbookEntry | Problem | Remark]:
        readers: dict[str, Callable[[Path, str], Iterable[HandbookEntry]]] = {
            HANDBOOK: self._facts,
            SUMMARY: self._facts,
            "raw_memories/*.md" if (self.path / "raw_memories").is_dir() else RAW: self._raw,
            "rollout_summaries/*.md": self._rollout_summary,
            "skills/*/SKILL.md": self._note,
            "extensions/ad_hoc/notes/*.md": self._note,
        }
        for pattern, read in readers.items():
            for path in sorted(self.path.glob(pattern)):
                if OUR_NOTE.search(path.name):
                    continue
                try:
                    content, remarks = read_mended(path, _MAX_RAW if pattern == RAW else outline.MAX_FILE)
                    yield from remarks
                    yield from read(path, content)
                except (InputError, OSError) as error:
                    yield Problem.of(path, error)

    def of_run(
        self, kind: str, run_id: str, content: str, path: Path, at: datetime | None, cwd: str | None = None
    ) -> HandbookEntry:
        """A run has one raw memory and one summary, in whichever file they are found."""
        fields, body = outline.front_matter(content)
        memory = SourceMemory(
            body.strip() or fields.get("description", ""),
            (self.tool, str(self.path), kind, run_id),
            path,
            created_at=at,
            run=self.run(run_id[: inputs.MAX_NAME]),
            details=Fields(fields).details("description", type=kind, id=run_id),
            loaded_by_source=True,
        )
        return HandbookEntry(memory, [run_id], cwd=cwd or fields.get("cwd"))

    def _facts(self, path: Path, content: str) -> Iterator[HandbookEntry]:
        """A fact is tagged with its tasks, and each task lists the runs that it was drawn from."""
        sources: dict[tuple[str, str], list[str]] = defaultdict(list)
        applies_to: dict[str, str] = {}
        for item in outline.items(content):
            group, heading = (item.headings or [""])[0], (item.headings or [""])[-1]
            within = [task[1] for title in item.headings if (task := _TASK.match(title))]
            if heading == "rollout_summary_files":
                sources[group, "".join(within)].append(item.text)
            elif _is_preamble(item):
                if stated := _APPLIES_TO.search(item.text):
                    applies_to[group] = stated[1].strip()
            elif heading != "keywords":
                text, tags = split_tags(item.text)
                tasks = re.findall(r"\d+", tags) if tags else within
                if text:
                    drawn_from = " ".join(line for task in tasks for line in sources[group, task])
                    yield self._fact(path, item, text, drawn_from, applies_to.get(group))

    def _fact(
        self, path: Path, item: outline.Item, text: str, sources: str, applies_to: str | None
    ) -> HandbookEntry:
        runs = _SOURCE.findall(sources)
        memory = SourceMemory(
            text,
            by_shape(text, self.tool, str(path)),
            path,
            item.line,
            has_id=False,
            created_at=next(map(as_time, _UPDATED.findall(sources)), None),
            run=self.run(runs[0][: inputs.MAX_NAME]) if runs else None,
            details=Fields().details(section=item.section, applies_to=applies_to),
            kind="preference" if "User preferences" in item.headings else None,
            loaded_by_source=True,
        )
        return HandbookEntry(memory, runs, item.last_line, next(iter(_CWD.findall(sources)), None))

    def _raw(self, path: Path, content: str) -> Iterator[HandbookEntry]:
        if path.name != RAW or path.parent != self.path:
            header, body = _header(content)
            yield self.of_run(
                "raw memory",
                header.get("rollout_id", path.stem),
                body,
                path,
                as_time(header.get("updated_at")),
            )
            return
        before, *parts = _THREAD.split(content)
        line = before.count("\n") + 1
        for thread, part in zip(parts[::2], parts[1::2], strict=True):
            header, body = _header(part)
            written = as_time(header.get("updated_at"))
            entry = self.of_run("raw memory", thread, body, path, written, header.get("cwd"))
            yield entry._replace(memory=replace(entry.memory, line=line), last_line=line + part.count("\n"))
            line += part.count("\n") + 1

    def _rollout_summary(self, path: Path, content: str) -> Iterator[HandbookEntry]:
        header, body = _header(content)
        # The Agents SDK's `session_id` is its sandbox's. The run is named only by the path of its record.
        if run_id := header.get("thread_id") or Path(header.get("rollout_path", "")).stem:
            written = as_time(header.get("updated_at"))
            yield self.of_run("rollout summary", run_id, body, path, written, header.get("cwd"))
        else:
            yield from self._note(path, content)

    def _note(self, path: Path, content: str) -> Iterator[HandbookEntry]:
        fields, body = outline.front_matter(content)
        stamp = _NOTE_TIME.match(path.name)
        memory = SourceMemory(
            body.strip(),
            (self.tool, str(path)),
            path,
            created_at=as_time(stamp.expand(r"\1T\2:\3:\4")) if stamp else None,
            details=Fields(fields).details("description", title=fields.get("name")),
            kind="procedure" if path.name == "SKILL.md" else None,
            loaded_by_source=True,
        )
        yield HandbookEntry(memory)


def split_tags(fact: str) -> tuple[str, str]:
    tags = _TAGS.search(fact[-2000:])
    text = fact.removesuffix(tags[0]).rstrip() if tags else fact
    return text, fact[len(text) :]


def _is_preamble(item: outline.Item) -> bool:
    if not item.headings:
        return re.fullmatch(r"v\d+", item.text) is not None
    return len(item.headings) == 1 and item.text.startswith(("scope:", "applies_to:"))


def _header(content: str) -> tuple[dict[str, str], str]:
    """The `name: value` lines at the top, and what follows them."""
    top = _HEADER.match(content)
    written = top[0] if top else ""
    pairs = (line.partition(":") for line in written.split("\n"))
    return {name: value.strip() for name, _, value in pairs if value.strip()}, content[len(written) :]
