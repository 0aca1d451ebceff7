"""Finding the texts that a new one repeats or contradicts, without reading them all."""

from itertools import islice

from memdesk_store.flags.likeness import Likeness, compare
from memdesk_store.text.tokens import query_terms


class Neighbours:
    def __init__(self) -> None:
        self._texts: dict[str, str] = {}
        self._holders: dict[str, dict[str, None]] = {}

    def __len__(self) -> int:
        return len(self._texts)

    def __contains__(self, id: object) -> bool:
        return id in self._texts

    def put(self, id: str, text: str) -> None:
        self.drop(id)
        self._texts[id] = text
        for term in query_terms(text):
            self._holders.setdefault(term, {})[id] = None

    def drop(self, id: str) -> None:
        for term in query_terms(self._texts.pop(id, "")):
            del self._holders[term][id]
            if not self._holders[term]:
                del self._holders[term]

    def related(self, text: str) -> list[tuple[str, Likeness]]:
        holders = sorted(filter(None, map(self._holders.get, query_terms(text))), key=len)[:4]
        ids = dict.fromkeys(id for held in holders for id in islice(reversed(held), 3))
        found = [(id, likeness) for id in ids if (likeness := compare(text, self._texts[id]))]
        return sorted(found, key=lambda pair: pair[1].relation != "same")
