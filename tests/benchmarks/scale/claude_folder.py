"""An invented Claude Code memory folder: long notes on one codebase. Every tenth nearly repeats another."""

import tomllib
from pathlib import Path
from random import Random
from string import Formatter

WORDS_EACH = 400
_FAVOURITES = {"thing": 10, "verb": 10, "tool": 3, "person": 3}
_WORDS = tomllib.loads((Path(__file__).parents[1] / "data/notes.toml").read_text(encoding="utf-8"))


def write(folder, count):
    """Returns the memory folder."""
    folder = folder / "projects" / "-home-ada-shop" / "memory"
    folder.mkdir(parents=True)
    random, notes, index = Random(0), [], []
    for number in range(count):
        if number % 10 == 9:
            writer, sentences = random.choice(notes)
            sentences = [writer.sentence() if random.random() < 0.1 else each for each in sentences]
        else:
            writer, sentences = _Writer(random), []
            while sum(len(each.split()) for each in sentences) < WORDS_EACH - 10:
                sentences.append(writer.sentence())
        notes.append((writer, sentences))
        name, kind = (
            f"{writer.topic.replace(' ', '-')}-{number}",
            random.choice(["project", "feedback", "reference"]),
        )
        about = writer.fill("How to {verb} a {quality} {thing} in the {topic}")
        paragraphs = [" ".join(sentences[start : start + 5]) for start in range(0, len(sentences), 5)]
        *story, why, how = paragraphs
        body = "\n\n".join([*story, f"**Why:** {why}", f"**How to apply:** {how}"])
        front = f"---\nname: {name}\ndescription: {about}\ntype: {kind}\n---"
        (folder / f"{name}.md").write_text(f"{front}\n\n{body}\n", encoding="utf-8")
        index.append(f"- [{name}]({name}.md) — {about}\n")
    (folder / "MEMORY.md").write_text("".join(index), encoding="utf-8")
    return folder


class _Writer:
    """Writes about one topic, and so keeps returning to a few things and tools."""

    def __init__(self, random):
        self._random = random
        self._area, part = random.choice(_WORDS["area"]), random.choice(_WORDS["part"])
        self.topic = f"{self._area} {part}"
        few = {kind: random.sample(_WORDS[kind], count) for kind, count in _FAVOURITES.items()}
        self._words = _WORDS | few | {"topic": [self.topic]}

    def sentence(self):
        return self.fill(self._word("sentence"))

    def fill(self, template):
        return "".join(
            text + (self._word(gap) if gap else "") for text, gap, *_ in Formatter().parse(template)
        )

    def _word(self, kind):
        random = self._random
        if kind in self._words:
            return random.choice(self._words[kind])
        verb, quality, thing = map(self._word, ("verb", "quality", "thing"))
        return {
            "other": f"{self._word('area')} {self._word('part')}",
            "function": f"{verb}_{quality}_{thing}()",
            "type": f"{quality.title()}{thing.title()}",
            "setting": f"{self._area}_{thing}_{verb}_limit".upper(),
            "path": f"services/{self._area}/{thing}s/{verb}.py",
            "number": str(random.randrange(2, 5000)),
            "commit": f"{random.getrandbits(28):07x}",
            "version": f"{random.randrange(1, 18)}.{random.randrange(12)}",
            "date": f"2026-{random.randrange(1, 13):02}-{random.randrange(1, 29):02}",
        }[kind]
