"""Invented memories, a hundred to a subject, whose words are as unevenly common as real ones."""

import json
from itertools import accumulate, product
from random import Random

PER_SUBJECT = 100
ERASED = 9  # subjects
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]
WORDS = Random(0).sample(["".join(parts) for parts in product(_SYLLABLES, repeat=3)], 20_000)
_COMMONNESS = list(accumulate(1 / (rank + 20) for rank in range(len(WORDS))))


def subject(number):
    return f"customer-{number}@example.com"


def text(number):
    return " ".join(Random(number).choices(WORDS, cum_weights=_COMMONNESS, k=12)).capitalize() + "."


def proposal(number):
    """A text that no memory has."""
    return text(10**9 + number)


def query(number):
    """Three words of a memory."""
    return " ".join(text(number).rstrip(".").split()[2:5])


def memories(count, per_subject=PER_SUBJECT):
    return ((number, subject(number // per_subject), text(number)) for number in range(count))


def item(number, about, words):
    """A memory as LangGraph's namespace, key and value."""
    return ("memories", about.replace(".", "_")), str(number), {"text": words}


def write(path, count, per_subject=PER_SUBJECT):
    with path.open("w", encoding="utf-8") as file:
        for number, about, words in memories(count, per_subject):
            print(json.dumps({"id": number, "subject": about, "text": words}), file=file)
    return path
