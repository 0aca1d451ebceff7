"""The `broken_link` flag: a memory links to another that its folder does not have."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from functools import cache
from pathlib import Path, PurePosixPath

from memdesk_store.connectors.folders.stored import INDEX
from memdesk_store.core.views import Flag
from memdesk_store.text.flags.references import Link, links_in

_ALIKE = 0.9
_TYPE = re.compile(r"^(?:user|feedback|project|reference)-")


class Targets:
    """What a link can lead to in one folder: a file, by its name or by the name in its front matter."""

    def __init__(
        self, folder: Path, files: Iterable[Path], titles: Iterable[tuple[str, Path]], *, has_index: bool
    ) -> None:
        self._folder, self._has_index = folder, has_index
        self._files = {_key(file.name): file for file in files}
        self._untyped: dict[str, list[str]] = defaultdict(list)
        self._numbered: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for name in self._files:
            self._untyped[_TYPE.sub("", name)].append(name)
            self._numbered[_numbers(name)].append(name)
        self._meant = cache(self._nearest)  # many memories link to one that is gone
        self._titles = {_key(title) for title, file in titles if file.is_file()}

    def flags(self, text: str, file: Path) -> Iterator[Flag]:
        """Yield a flag for each broken link in a text of this file."""
        for link in links_in(text):
            if self.is_broken(link, file):
                reason, meant = (
                    f"Links to {link.target}, which is not in the folder.",
                    self._meant(_key(link.target)),
                )
                if meant is None:
                    yield Flag("broken_link", reason, link.span)
                else:
                    new = meant.stem if link.is_wiki else Path(os.path.relpath(meant, file.parent)).as_posix()
                    yield Flag(
                        "broken_link", f"{reason} It may mean {meant.name}.", link.span, replacement=new
                    )

    def is_broken(self, link: Link, file: Path) -> bool:
        """Return whether a link leads to nothing. One that leaves the folder is not between memories."""
        path = Path(os.path.normpath(file.parent / link.target))
        if os.path.lexists(path):
            return False
        if link.is_wiki:
            return _key(link.target) not in self._files and _key(link.target) not in self._titles
        if self._has_index and file == self._folder / INDEX and not link.target.startswith(("/", "~")):
            return True  # wherever an index points, it sends its agent there
        # Agents also write links from the top of the repository, which `outdated` covers.
        return path.is_relative_to(self._folder) and os.path.lexists(path.parent)

    def _nearest(self, key: str) -> Path | None:
        """The one file with nearly that name. Names that differ in a number are different things."""
        alike = self._untyped[_TYPE.sub("", key)]
        alike = alike or get_close_matches(key, self._numbered[_numbers(key)], 2, _ALIKE)
        return self._files[alike[0]] if len(alike) == 1 else None


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", "-", PurePosixPath(name).name.casefold().removesuffix(".md"))


def _numbers(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\d+", name))
