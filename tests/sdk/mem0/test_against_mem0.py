"""The same seeded calls go to the real mem0 and to us, under a rule that approves everything.

The calls keep clear of the differences that docs/integrations/mem0.md lists. Ids, times and scores are
compared by their form alone.
"""

import inspect
import json
from collections import Counter
from datetime import UTC, datetime
from random import Random

import pytest

from memdesk.mem0 import AsyncMemory, Memory
from tests import real_mem0
from tests.support import APPROVE_ALL

pytestmark = [pytest.mark.mem0, pytest.mark.slow]

WORDS = ["tea", "jazz", "kayak", "violin", "chess", "lisbon", "garden", "pasta"]
DAYS = [None, None, None, "2020-01-31", "2999-01-31"]
CONDITIONS = [
    {"shop": "north"},
    {"shop": ["north", "east"]},
    {"shop": {"ne": "north"}},
    {"shop": {"nin": ["south"]}},
    {"shop": {"contains": "south"}},
    {"cups": {"gte": 2, "lt": 4}},
    {"cups": {"in": [1, 3]}},
    {"tags": "hot"},
    {"order.paid": {"eq": True}},
    {"kind": "invoice"},
    {"role": "assistant"},
    {"actor_id": "ada"},
    {"created_at": {"gte": "2021-01-01T00:00:00Z"}},
]


class Words:
    """An embedder by which texts are alike if they share a word, as they are for a recall."""

    def embed(self, text, *_, **__):
        return [*(float(word in text) for word in WORDS), 0.01]

    def embed_batch(self, texts, *_):
        return list(map(self.embed, texts))


class Extractor:
    """A model for mem0 that finds whatever our scripted one does."""

    def __init__(self, ours):
        self._ours = ours

    def generate_response(self, **_):
        return json.dumps({"memory": [{"text": text} for text in self._ours.facts.values()]})


class Play:
    def __init__(self, seed, theirs, model):
        self.random, self.theirs, self.model, self.ours = Random(seed), theirs, model, None
        self.known, self.our_ids = [], {}  # mem0's ids, and ours for those that we did not import
        self.seen = Counter()

    def some(self, **options):
        return {
            name: self.random.choice(values) for name, values in options.items() if self.random.random() < 0.5
        }

    def ids(self):
        """No agent or run has memories both with and without a user, and no two users share a run."""
        if self.random.random() < 0.2:
            return self.random.choice([{"agent_id": "shop"}, {"run_id": "visit"}])
        user = self.random.choice(["ada", " bo ", 7])
        return {"user_id": user} | self.some(
            agent_id=["barista", "guide"], run_id=[f"{str(user).strip()}-{n}" for n in "12"]
        )

    def whose(self):
        ids = self.ids()
        return {"run_id": ids["run_id"]} if "run_id" in ids and self.random.random() < 0.3 else ids

    def text(self):
        return f"Likes {' and '.join(self.random.sample(WORDS, 2))}"

    def metadata(self):
        return self.some(
            shop=["north", "south", "east"],
            cups=[1, 2, 3, 4],
            tags=[["hot", "light"], []],
            order=[{"paid": True}],
            kind=["invoice"],
        )

    def filters(self):
        first, second = self.random.sample(CONDITIONS, 2)
        joined = [{"OR": [first, second]}, {"NOT": [first]}, {"AND": [first]}]
        return self.whose() | self.random.choice([{}, {"shop": "*"}, first, first, *joined])

    def an_id(self):
        return self.random.choice([*self.known, "3f2b8c1e-5a4d-4e6f-9b7a-1c2d3e4f5a6b"])

    def add(self):
        said = [
            {"role": role, "content": self.text()} | self.some(name=["ada"])
            for role in ("system", "user", "assistant")
        ]
        messages = self.random.choice([self.text(), said[1], said])
        options = {"metadata": self.metadata(), "expiration_date": self.random.choice(DAYS), "infer": False}
        return [messages], self.ids() | options

    def infer(self):
        """Each fact is new, since each side has its own way with one that it knows."""
        fact = f"Owns {self.random.choice(WORDS)} {''.join(self.random.choices('bdfgkl', k=8))}"
        self.model.facts = {fact: fact}
        return [[{"role": "user", "content": fact}]], self.ids() | {"metadata": self.metadata()}

    def search(self):
        return [" ".join(self.random.sample(WORDS, 2))], {"filters": self.filters(), "top_k": 500}

    def get_all(self):
        return [], {"filters": self.filters(), "top_k": 500} | self.some(show_expired=[True])

    def update(self):
        return [self.an_id()], self.some(text=[self.text()], metadata=[self.metadata()], expiration_date=DAYS)

    def delete_all(self):
        ids = self.whose()
        if list(ids) == ["user_id"]:  # afterwards, we keep their history to ourselves
            self.known = [
                each
                for each in self.known
                if (self.theirs.get(each) or {"user_id": 0}).get("user_id")
                not in (0, str(ids["user_id"]).strip())
            ]
        return [], ids

    def step(self):
        weights = {
            "add": 6,
            "infer": 1,
            "search": 5,
            "get_all": 4,
            "get": 2,
            "update": 4,
            "history": 2,
            "delete": 1,
            "delete_all": 0.5,
        }
        [name] = self.random.choices(list(weights), list(weights.values()))
        arguments, options = getattr(self, name)() if hasattr(self, name) else ([self.an_id()], {})
        method = "add" if name == "infer" else name
        translated = [self.our_ids.get(each, each) if isinstance(each, str) else each for each in arguments]
        expected, got = (
            attempt(self.theirs, method, arguments, options),
            attempt(self.ours, method, translated, options),
        )
        if method == "add":
            for their, our in zip(expected["results"], got["results"], strict=True):
                self.known.append(their["id"])
                self.our_ids[their["id"]] = our["id"]
        if name == "delete_all" and list(options) == ["agent_id"]:
            got["message"] = got["message"][: len(expected["message"])]
        assert self.comparable(got) == self.comparable(expected), (name, arguments, options)
        self.seen[name] += expected not in (None, [], {"results": []}, "ValueError")

    def comparable(self, value, key=None):
        if key in ("created_at", "updated_at"):  # mem0's history has no updated_at for what it inferred
            return value is None or datetime.fromisoformat(value).tzinfo == UTC
        if key == "score":
            return value and 0 < value <= 1
        if key in ("id", "memory_id"):
            return self.our_ids.get(value, value)
        if isinstance(value, dict) and key != "metadata":
            skipped = ["id"] if "memory_id" in value else []
            return {name: name in skipped or self.comparable(inner, name) for name, inner in value.items()}
        if isinstance(value, list):
            items = [self.comparable(each) for each in value]
            return sorted(items, key=lambda item: item["id"]) if key == "results" else items
        return value


def attempt(memory, method, arguments, options):
    try:
        return getattr(memory, method)(*arguments, **options)
    except ValueError:
        return "ValueError"


@pytest.fixture
def mem0(request, tmp_path, monkeypatch):
    return real_mem0.library(request, tmp_path, monkeypatch)


@pytest.mark.parametrize(("seed", "way"), [(1, "local"), (2, "local"), (3, "server")])
def test_random_calls_give_the_same_results(request, mem0, desk, model, tmp_path, seed, way):
    """mem0 has some memories to begin with, which are moved as the guide says."""
    desk.apply_policy(APPROVE_ALL)
    with real_mem0.opened(mem0, tmp_path / "vectors", Words(), Extractor(model)) as theirs:
        play = Play(seed, theirs, model)
        for arguments, options in (play.add() for _ in range(8)):
            options["expiration_date"] = options["expiration_date"] and DAYS[-1]
            play.known += [each["id"] for each in theirs.add(*arguments, **options)["results"]]
        (export := tmp_path / "all.json").write_text(
            json.dumps({"results": list(map(theirs.get, play.known))})
        )
        assert desk.import_(export, approve=True).new == len(play.known)

        play.ours = Memory(desk=desk if way == "local" else request.getfixturevalue("server").desk("agent"))
        for _ in range(120):
            play.step()
    assert len(+play.seen) == 9, play.seen
    desk.verify()


def test_each_of_mem0s_calls_and_parameters_is_known_here(mem0):
    """A parameter that is not named in our signature goes to `others`, where it is refused."""
    refused = {
        "timestamp",
        "memory_type",
        "prompt",
        "llm",
        "explain",
        "reference_date",
        "show_expired",
        "kwargs",
    }
    for theirs, ours in ((mem0.Memory, Memory), (mem0.AsyncMemory, AsyncMemory)):
        public = {name for name in vars(theirs) if not name.startswith("_")} - {
            "project",
            "entity_store",
            "chat",
        }
        for name in public:
            expected, got = (inspect.signature(getattr(each, name)).parameters for each in (theirs, ours))
            assert expected.keys() - got.keys() <= refused, name
            assert [each for each in expected if each in got] == [each for each in got if each != "others"], (
                name
            )
            assert len({inspect.iscoroutinefunction(getattr(each, name)) for each in (theirs, ours)}) == 1, (
                name
            )
