"""A fact about the public surface, its line in the record, and which changes to it would break a user.

A fact is a name with traits, and is kept for as long as it has all that were recorded. So that a harmless
change only ever adds a trait, an argument has one for each thing that it accepts, and a result has one for
its whole type.
"""

from collections.abc import Iterable
from typing import NamedTuple

WITHIN = " > "
REQUIRED, OPTIONAL = "required", "optional"


class Fact(NamedTuple):
    name: str
    traits: tuple[str, ...] = ()

    def __str__(self):
        return f"{self.name}: {'; '.join(self.traits)}" if self.traits else self.name

    @classmethod
    def parse(cls, line):
        name, _, traits = line.partition(": ")
        return cls(name, tuple(filter(None, traits.split("; "))))


def fact(*names, traits: Iterable[object] = ()):
    """Traits that are false are left out."""
    return Fact(WITHIN.join(names), tuple(dict.fromkeys(map(str, filter(None, traits)))))


def read(text):
    """A name may come again on a later line, with the traits that it has gained."""
    recorded = {}
    for line in text.splitlines():
        if line and not line.startswith("#"):
            name, traits = Fact.parse(line)
            recorded.setdefault(name, set()).update(traits)
    return recorded


def broken(recorded, facts):
    now = {name: set(traits) for name, traits in facts}
    found = []
    for name, traits in recorded.items():
        if name not in now:
            found.append(f"{name} is gone")
        elif lost := traits - now[name] - {REQUIRED}:
            found.append(f"{name} has lost {'; '.join(sorted(lost))}")
    for name, traits in now.items():
        if REQUIRED in traits and name not in recorded and name.rpartition(WITHIN)[0] in recorded:
            found.append(f"{name} is new and required")
    return found


def unrecorded(recorded, facts):
    return [
        Fact(name, tuple(trait for trait in traits if trait not in recorded.get(name, ())))
        for name, traits in facts
        if name not in recorded or not recorded[name].issuperset(traits)
    ]
