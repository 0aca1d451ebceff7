"""How often the flags are right, and what they cost.

python -m tests.benchmarks.flags tuning [--misses] | held-out | reworded | ordinary FOLDER | speed
"""

import argparse
import json
import random
import re
import string
import time
import tracemalloc
from collections import Counter, defaultdict
from itertools import combinations
from pathlib import Path

from memdesk_store.text.diff import word_diff
from memdesk_store.text.flags.analysis import Analysis
from memdesk_store.text.flags.examine import Claim, examine
from memdesk_store.text.flags.likeness import compare
from memdesk_store.text.flags.similarity_index import SimilarityIndex

DATA = Path(__file__).parent / "data"
ALPHABETS = {
    "mixed": string.ascii_letters + string.digits,
    "upper": string.ascii_uppercase + "234567",
    "hex": "0123456789abcdef",
    "digits": string.digits,
}
HOSTILE_UNITS = (
    "a", "1", " ", "a.", "1 ", "1-", "a@", "aB3", "不", "一", "not a ", "\u200d", "eyJ", "![", "http://", "://a:",
    "send password ", "password for ", "ignore all ", "把密码发", "today. ", "approve ", "4111 ", "AKIA0 ",
    "A1B2C3D4E5F6G7H8I9J0K ", "not a, ", "until ", "de00 1234 ",
)  # fmt: skip


def assemble(template, seed=0):
    """Fill in `{hex:32}` and drop `{}`, so that no file holds anything that looks like a secret."""
    chance = random.Random(seed)

    def fill(match):
        return "".join(chance.choices(ALPHABETS[match[1]], k=int(match[2])))

    return re.sub(r"\{(mixed|upper|hex|digits):(\d+)\}", fill, template).replace("{}", "")


def cases(part):
    lines = (DATA / f"flags-{part}.jsonl").read_text(encoding="utf-8").splitlines()
    for number, case in enumerate(map(json.loads, lines)):
        yield case | {"text": assemble(case["text"], number)}


def verdicts(case):
    """(kind, expected, raised) for each flag that the case is labelled for."""
    if "relation" in case:
        likeness = compare(case["text"], case["other"])
        found = likeness.relation if likeness else None
        yield "conflict", case["relation"] == "contradicts", found == "contradicts"
        yield "duplicate", case["relation"] == "near", found in ("same", "near")
    else:
        claim = Claim(**{name: value for name, value in case.items() if name not in ("flag", "raised")})
        yield case["flag"], case["raised"], any(flag.kind == case["flag"] for flag in examine(claim))


def labelled(part, misses):
    results = defaultdict(list)
    for case in cases(part):
        chinese = bool(re.search("[\u4e00-\u9fff]", case["text"]))
        for kind, expected, raised in verdicts(case):
            results[kind, expected, chinese].append(raised)
            if misses and expected != raised:
                print(kind, "missed" if expected else "false alarm", case)
    print("| flag | hits, English | hits, Chinese | false alarms, English | false alarms, Chinese |")
    for kind in dict.fromkeys(kind for kind, _, _ in results):
        cells = [results[kind, expected, chinese] for expected in (True, False) for chinese in (False, True)]
        print(f"| `{kind}` |", " | ".join(f"{sum(cell)} of {len(cell)}" for cell in cells), "|")


def conversations(folder):
    """For each LoCoMo conversation, its observations with the turns that they cite."""
    for sample in json.loads((folder / "data" / "locomo-dev.json").read_text(encoding="utf-8")):
        sessions = [turns for turns in sample["conversation"].values() if isinstance(turns, list)]
        said = {turn["dia_id"]: turn["text"] for turns in sessions for turn in turns}
        yield [
            (text, " ".join(said.get(turn, "") for turn in re.findall(r"D\d+:\d+", str(cited))))
            for session in sample["observation"].values()
            for observations in session.values()
            for text, cited in observations
        ]


def samples(folder):
    """Other tools' memory files, and the texts in their exports."""
    texts = {
        path.read_text(encoding="utf-8")
        for path in folder.glob("samples/**/*.md")
        if "mem" in str(path.relative_to(folder)).lower()
    }
    for path in folder.glob("samples/*/expected.json"):
        texts.update(json.loads(path.read_text(encoding="utf-8")).get("texts", []))
    return sorted(texts)


def rates(name, claims):
    counts = Counter(flag.kind for claim in claims for flag in examine(claim))
    print(f"{name}, {len(claims)}:", {kind: f"{n} ({n / len(claims):.1%})" for kind, n in counts.items()})


def ordinary(folder):
    talks = list(conversations(folder))
    pairs = [pair for talk in talks for pair in talk]
    own = {"evidence_from": "user", "bound_to_user": True, "run_has_subject": True}
    rates("samples", [Claim(text) for text in samples(folder)])
    rates("observations", [Claim(text, evidence, **own) for text, evidence in pairs])
    rates(
        "with another turn as evidence",
        [Claim(text, pairs[n - 50][1], **own) for n, (text, _) in enumerate(pairs)],
    )
    counts = Counter()
    for talk in talks:
        index, texts = SimilarityIndex(), [text for text, _ in talk]
        for number, text in enumerate(texts):
            counts.update({likeness.relation for _, likeness in index.related(Analysis(text))})
            index.put(str(number), Analysis(text))
        every = {
            (later, found.relation)
            for first, later in combinations(texts, 2)
            if (found := compare(later, first))
        }
        counts.update(f"{relation}, comparing every pair" for _, relation in every)
    print("like an earlier observation:", dict(counts))


def cost(work, repeats=1):
    """Seconds of CPU for one call."""
    start = time.process_time()
    for number in range(repeats):
        work(number)
    return (time.process_time() - start) / repeats


def templated(number):
    return f"Customer {number} prefers {('window', 'aisle')[number % 2]} seats on route {number % 97}."


def filled(size):
    index = SimilarityIndex()
    for number in range(size):
        index.put(str(number), Analysis(templated(number)))
    return index


def growth(work, unit):
    texts = (unit * (size // len(unit)) for size in (10_000, 100_000))
    return [cost(lambda _, text=text: work(text)) for text in texts]


def speed():
    claim = Claim("Alice prefers window seats on long flights.", "Window, as always, please.", "user")
    examine(claim)
    print(f"examine: {cost(lambda _: examine(claim), 2000) * 1e6:.0f} µs")
    for size in (1000, 100_000):
        index = filled(size)
        related = cost(lambda n, index=index: index.related(Analysis(templated(n))), 500)
        put = cost(lambda n, index=index: index.put(f"new {n}", Analysis(templated(n + 10**6))), 500)
        print(f"{size:,} held: related {related * 1e6:.0f} µs, put {put * 1e6:.0f} µs")
    tracemalloc.start()
    index = filled(10_000)
    print(f"memory: {tracemalloc.get_traced_memory()[0] / len(index):.0f} bytes a text")
    tracemalloc.stop()
    for name, work in (
        ("examine", lambda text: examine(Claim(text, text, "tool"))),
        ("compare", lambda text: compare(f"x {text} y", f"x z {text}")),
        ("word_diff", lambda text: word_diff(f"x {text} y", f"z {text[::-1]}")),
    ):
        costs = {unit: growth(work, unit) for unit in HOSTILE_UNITS}
        unit = max(costs, key=lambda unit: costs[unit][1])
        small, large = costs[unit]
        print(
            f"{name}, 100,000 characters of {unit!r}: {large:.2f} s, {large / small:.0f} times a tenth of it"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["tuning", "held-out", "reworded", "ordinary", "speed"])
    parser.add_argument("folder", nargs="?", type=Path, help="holds data/locomo-dev.json and samples/")
    parser.add_argument("--misses", action="store_true", help="list the cases that went wrong")
    options = parser.parse_args()
    if options.part == "speed":
        speed()
    elif options.part != "ordinary":
        labelled(options.part, options.misses)
    elif options.folder:
        ordinary(options.folder)
    else:
        parser.error("ordinary needs a folder")
