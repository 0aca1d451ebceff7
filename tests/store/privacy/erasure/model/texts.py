"""Texts that can be traced: each sentence and each label has a marker that was never used before."""

import re
from string import ascii_lowercase

MARKER = re.compile(r"quz[a-z]{4}(?:word|7code)")
SMALL_TALK = ("No", "Yes", "No, thanks.", "2")
_COMMON = ("No, I never authorised that", "Yes, has no nut allergy", "Order 2 is late")


def markers_in(text):
    return set(MARKER.findall(text))


def is_code(marker):
    """Such a marker is like a card number. The others are like ordinary words."""
    return marker.endswith("7code")


class Texts:
    def __init__(self, random):
        self.random, self.count = random, 0
        self.names = []  # that a text may mention
        self.said = []  # earlier texts that a text may quote

    def word(self, ending="word"):
        self.count += 1
        return "quz" + "".join(ascii_lowercase[self.count // 26**n % 26] for n in (3, 2, 1, 0)) + ending

    def sentence(self, opening):
        return f"{opening} {self.word(self.random.choice(['word', '7code']))}."

    def prose(self, opening="Likes tea"):
        """A new sentence, and perhaps some common words, somebody's name and a quotation."""
        random, parts = self.random, [self.sentence(opening)]
        if random.random() < 0.3:
            parts.append(self.sentence(random.choice(_COMMON)))
        if self.names and random.random() < 0.25:
            parts.append(self.sentence(f"Ask {random.choice(self.names)} about"))
        if self.said and random.random() < 0.15:
            parts.append(random.choice(self.said))
        return " ".join(parts)

    def label(self, share_named=0.1):
        """A new word, and now and then somebody's name."""
        named = self.names and self.random.random() < share_named
        return f"{self.word()} for {self.random.choice(self.names)}" if named else self.word()

    @staticmethod
    def own(prose):
        """The sentence that quotes nothing."""
        return prose.partition(".")[0]

    def forget(self, markers):
        """Say nothing again that has one of these markers, so that only the store could bring it back."""
        self.names = [name for name in self.names if not markers_in(name) & markers]
        self.said = [text for text in self.said if not markers_in(text) & markers]
