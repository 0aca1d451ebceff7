"""What a repository has now, and what its history says became of the rest."""

import os
import re
import stat
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from memdesk_store.connectors.folders.git import Git

MOST_COMMITS = 20_000  # searched for a file
MOST_DIFFS = 1_000  # commits searched for a symbol or a script
_MOST_HISTORY = 128 * 2**20
_LARGEST_FILE = 2 * 2**20
_LONGEST_LINE = 400

CODE_SUFFIXES = (
    *("py", "js", "jsx", "mjs", "cjs", "ts", "tsx", "vue", "svelte", "go", "rs", "java", "kt", "scala", "cs"),
    *("swift", "dart", "rb", "php", "ex", "exs", "c", "h", "cc", "cpp", "hpp", "lua", "sh"),
)
_PROSE = (".md", ".mdx", ".mdc", ".markdown", ".rst", ".txt", ".log", ".jsonl", ".patch", ".diff")
SCRIPT_FILES = {
    "package": re.compile(r"package\.json"),
    "make": re.compile(r"(?:GNU)?[Mm]akefile|.*\.mk"),
    "just": re.compile(r"\.?[Jj]ustfile|.*\.just"),
}
_SCRIPT = {
    "package": re.compile(r'"([\w:.-]+)"\s*:\s*"'),
    "make": re.compile(r"^([\w./ -]+):(?!=)", re.MULTILINE),
    "just": re.compile(r"^(?:alias |@)?([\w-]+)[^:\n]*:", re.MULTILINE),
}
_DEFINITION = re.compile(
    r"\b(?:def|class|function\*?|func|fn|fun|interface|struct|enum|trait|record|type)\s+(?:\([^)]*\)\s*)?(\w+)"
    r"|^(?:export\s+|pub\s+)?(?:const|let|var|static)\s+(\w+)"
    r"|^([A-Z][A-Z0-9_]+)\s*(?::[^=]+)?=(?!=)"
    r"|^\s*(?:public|private|protected|internal|static|async)\s[^=(]*?(\w+)\s*\("
)
_WORD_BYTES = bytes(byte if (chr(byte).isalnum() and byte < 128) or byte == 95 else 32 for byte in range(256))
_COMMIT = "--format=%x01%H %as"


class Change(NamedTuple):
    """The commit that took a name away, and the name that took its place."""

    commit: str
    day: str
    successor: str | None = None
    file: str | None = None  # where a symbol or a script was defined


class Repository:
    """A working tree and its history. Each is read once, when it is first needed."""

    def __init__(self, top: Path, git: Git) -> None:
        self.top, self._git = top, git
        self._renames: dict[str, dict[str, str]] = {}

    @cached_property
    def committed(self) -> set[str]:
        """The files of the newest commit."""
        head = self._git.head
        return set(_names(self._git.output("ls-tree", "-r", "-z", "--name-only", head))) if head else set()

    @cached_property
    def files(self) -> set[str]:
        """The files on disk that are committed, or could be."""
        listed = set(_names(self._git.output("ls-files", "-z", "--others", "--exclude-standard")))
        return listed | {name for name in self.committed - listed if self.has(name)}

    @cached_property
    def present(self) -> "Paths":
        return Paths(self.files)

    @cached_property
    def past(self) -> "Paths":
        return Paths([*self._deletions, *(self.committed - self.files)])

    def has(self, path: str) -> bool:
        """Return whether a path is on disk, ignored or not."""
        return os.path.lexists(f"{self.top}/{path}")

    def ignored(self, paths: Iterable[str]) -> set[str]:
        """Return those of the paths that git ignores. They reach git as input, never as arguments."""
        # git gives up at a path that leads through a link.
        plain = (p for p in paths if not any(self._is_link(up) for up in Path(p).parents[:-1]))
        given = "".join(f"./{path}\0" for path in plain)
        found = self._git.output("check-ignore", "--no-index", "--stdin", "-z", given=given) if given else ""
        return {name.removeprefix("./") for name in _names(found)}

    def fate_of(self, path: str) -> Change | None:
        """Return the commit that removed a file, with its name today if it was renamed, however often."""
        first = self._deletions.get(path)
        seen = set()
        while path not in self.files and path not in seen and (change := self._deletions.get(path)):
            seen.add(path)
            path = self._renamed_in(change.commit).get(path, path)
        return first and first._replace(successor=path if path in self.files else None)

    def fate_of_folder(self, folder: str) -> Change | None:
        """Return the commit that emptied a folder, with the folder to which most of its files went."""
        inside = [path for path in self._deletions if path.startswith(f"{folder}/")]  # the newest first
        if not inside:
            return None
        last = self._deletions[inside[0]]
        taken = [path for path in inside if self._deletions[path] == last]
        went = [
            new.removesuffix(rest)
            for path in taken
            if (new := (self.fate_of(path) or last).successor) and new.endswith(rest := path[len(folder) :])
        ]
        most = max(sorted(set(went)), key=went.count, default=None)
        return last._replace(successor=most if most and 2 * went.count(most) > len(taken) else None)

    def lacking(self, words: Collection[str]) -> set[str]:
        """Return those of the words that no file has, but for prose and installed packages."""
        wanted = {word.encode() for word in words}
        for name in self.files:
            if not wanted:
                break
            if not (name.lower().endswith(_PROSE) or "node_modules/" in name):
                wanted.difference_update(self._read(name).translate(_WORD_BYTES).split())
        return {word.decode() for word in wanted}

    def scripts(self, runner: str) -> set[str] | None:
        """Return what a runner of `SCRIPT_FILES` can run, or None if its files do not tell."""
        names = [name for name in self.files if SCRIPT_FILES[runner].fullmatch(name.rpartition("/")[2])]
        texts = [self._read(name).decode(errors="replace") for name in names]
        found = {word for text in texts for match in _SCRIPT[runner].findall(text) for word in match.split()}
        return found if names else None

    def removals(self, words: Collection[str]) -> dict[str, Change]:
        """Return, for those of the words that once were a symbol or a script, the commit that removed it."""
        found: dict[str, Change] = {}
        wanted = {re.split(r"\W", word)[0].encode() for word in words}
        for change, removed, added in self._hunks() if words else ():
            if wanted.isdisjoint(b"".join(removed).translate(_WORD_BYTES).split()):
                continue
            for line in (line.decode(errors="replace") for line in removed):
                for word in _defined(str(change.file), line):
                    if word in words and word not in found:
                        found[word] = change._replace(successor=_in_place_of(word, line, added))
            if len(found) == len(words):
                break
        return found

    @cached_property
    def _deletions(self) -> dict[str, Change]:
        """The last commit that deleted or renamed each path, the newest first."""
        found: dict[str, Change] = {}
        if head := self._git.head:
            options = "--no-renames", "--diff-filter=D", "--name-only", "-z", f"--max-count={MOST_COMMITS}"
            for entry in self._git.output("log", _COMMIT, *options, head, "--").split("\x01")[1:]:
                heading, *paths = _names(entry)
                commit, _, day = heading.partition(" ")
                for path in paths if re.fullmatch("[0-9a-f]+", commit) else ():
                    found.setdefault(path.lstrip("\n"), Change(commit, day))
        return found

    def _renamed_in(self, commit: str) -> dict[str, str]:
        if commit not in self._renames:
            options = "-r", "-z", "-M", "-l5000", "--diff-filter=R", "--name-status", "--no-commit-id"
            fields = _names(self._git.output("diff-tree", *options, commit, "--"))
            self._renames[commit] = dict(zip(fields[1::3], fields[2::3], strict=False))
        return self._renames[commit]

    def _hunks(self) -> Iterator[tuple[Change, list[bytes], list[bytes]]]:
        """Yield the removed and the added lines of each change to code, the newest first."""
        if not self._git.head:
            return
        options = (
            "--patch",
            "--unified=0",
            "--no-renames",
            "--diff-filter=DM",
            "--no-ext-diff",
            "--no-textconv",
        )
        files = [
            *(f"*.{suffix}" for suffix in CODE_SUFFIXES),
            "*package.json",
            "*akefile",
            "*.mk",
            "*ustfile",
        ]
        files += (f":(exclude,glob)**/{name}/**" for name in ("node_modules", "vendor", "dist", "*venv"))
        command = "log", _COMMIT, *options, f"--max-count={MOST_DIFFS}", self._git.head, "--", *files
        change, removed, added = Change("", ""), list[bytes](), list[bytes]()
        for line in self._git.lines(*command, most_bytes=_MOST_HISTORY):
            if line.startswith(b"--- a/"):
                change = change._replace(file=line[6:].decode(errors="replace").rstrip("\t\n"))
            elif line.startswith((b"-", b"+")):
                if len(line) < _LONGEST_LINE:
                    (removed if line.startswith(b"-") else added).append(line[1:])
            elif not line.startswith(b"\\"):
                if removed:
                    yield change, removed, added
                removed, added = [], []
                if line.startswith(b"\x01"):
                    commit, day = line[1:].decode().split()
                    change = Change(commit, day)
        if removed:
            yield change, removed, added

    def _is_link(self, path: Path) -> bool:
        return self.has(str(path)) and (self.top / path).is_symlink()

    def _read(self, name: str) -> bytes:
        """A text file's bytes. A link is not followed, since it may lead out of the repository."""
        path = self.top / name
        with suppress(OSError):
            status = path.lstat()
            if stat.S_ISREG(status.st_mode) and status.st_size <= _LARGEST_FILE:
                with path.open("rb") as file:
                    return b"" if b"\0" in (start := file.read(4096)) else start + file.read()
        return b""


class Paths:
    """Files and their folders, found by how their paths end, since a memory seldom gives a whole one."""

    def __init__(self, files: Iterable[str]) -> None:
        names = set(files)
        self.folders: set[str] = set()
        for name in names:
            folder = name.rstrip("/")
            while (folder := folder.rpartition("/")[0]) and folder not in self.folders:
                self.folders.add(folder)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in sorted(names | self.folders):
            self._by_name[path.rpartition("/")[2].lower()].append(path)

    def ending(self, path: str) -> list[str]:
        """Return the paths that end with these parts, in any case. A whole path stands only for itself."""
        named = self._by_name.get(path.rpartition("/")[2].lower(), [])
        return [path] if path in named else [p for p in named if f"/{p}".lower().endswith(f"/{path.lower()}")]


def _names(output: str) -> list[str]:
    return list(filter(None, output.split("\0")))


def _defined(file: str, line: str) -> list[str]:
    """The symbols or scripts that a line of a file defines."""
    for runner, pattern in SCRIPT_FILES.items():
        if pattern.fullmatch(file.rpartition("/")[2]):
            return [word for match in _SCRIPT[runner].findall(line) for word in match.split()]
    if line.lstrip().startswith(("import ", "#", "//", "*")) or "require(" in line:
        return []
    return [match[match.lastindex or 0] for match in _DEFINITION.finditer(line)]


def _in_place_of(word: str, line: str, added: list[bytes]) -> str | None:
    """The new name, if one added line is the removed line with only that word changed."""
    before, _, after = line.strip().rstrip(",").partition(word)
    same_but_for_it = re.compile(rf"{re.escape(before)}([\w:.-]+){re.escape(after)},?")
    matches = (same_but_for_it.fullmatch(each.decode(errors="replace").strip()) for each in added)
    names = {match[1] for match in matches if match}
    return names.pop() if len(names) == 1 and word not in names else None
