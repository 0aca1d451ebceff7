"""Memdesk's side. Each function runs in a process of its own; times are in seconds."""

from random import Random
from statistics import mean, median
from unittest.mock import patch

from memdesk import Desk
from memdesk_store.privacy.erasure import mentions
from memdesk_store.service.opening import open_store
from memdesk_store.storage.host.home import Home
from memdesk_store.storage.store import Caller
from tests.benchmarks.scale import corpus
from tests.benchmarks.scale.timing import p95, timed

SAMPLED = 100


def fill(home, count, per_subject=corpus.PER_SUBJECT):
    file = corpus.write(home.with_suffix(".jsonl"), count, per_subject)
    with Desk(home) as desk:
        seconds = timed(desk.import_, file, approve=True)
    file.unlink()
    stored = sum(path.stat().st_size for path in home.rglob("*") if path.is_file())
    return {"import": seconds / count, "bytes": stored / count}


def verify(home, count):
    with Desk(home) as desk:
        return timed(desk.verify) / count


def propose(home):
    seconds = []
    with Desk(home) as desk:
        for subject in range(50):
            with desk.run(subject=corpus.subject(subject)) as run:
                seconds += [timed(run.propose, corpus.text(-subject * 10 - n - 1)) for n in range(10)]
    return mean(seconds)


def recall(home, count):
    """A subject's first recall in a process builds their index. It is timed apart from the next four."""
    first, later = [], []
    with Desk(home) as desk:
        for subject in _subjects(count):
            with desk.run(f"ticket-{subject}", subject=corpus.subject(subject)) as run:
                numbers = range(subject * corpus.PER_SUBJECT, subject * corpus.PER_SUBJECT + 5)
                seconds = [timed(run.recall, corpus.query(number)) for number in numbers]
                run.output(corpus.text(numbers[0]))
                run.propose(corpus.text(-subject - 1))
            first.append(seconds[0])
            later += seconds[1:]
    return {
        "first": median(first),
        "later": median(later),
        "mean": mean(first + later),
        "p95": p95(first + later),
    }


def browse(home, count):
    """After `recall`, whose runs it looks at. A screen is timed by the calls that fill it."""
    from tests.web.client import Client

    store = open_store(Home.within(home))
    desk, browser = Desk(store), Client(Caller.person(store)).sign_in()

    def page(path, **query):
        browser.get(path, params=query).raise_for_status()

    runs = desk.runs(limit=40)
    memories = [desk.why(run.id).memories[0].id for run in runs]
    views = {
        "inbox page": [(page, "/inbox")] * len(runs),
        "memory page": [(page, f"/memories/{memory}") for memory in memories],
        "run page": [(page, f"/runs/{run.id}") for run in runs],
        "why page": [(lambda run: page("/why", output=run), run.id) for run in runs],
        "inbox screen": [(lambda _: (desk.pulse(), desk.groups(limit=100)), None)] * len(runs),
        "memory screen": [(desk.show, memory) for memory in memories],
        "run screen": [(desk.runs, run.id) for run in runs],
        "why screen": [(desk.why, run.id) for run in runs],
    }
    for calls in views.values():
        timed(*calls[0])  # templates and statements are compiled on first use
    return {name: p95([timed(*call) for call in calls]) for name, calls in views.items()}


def search_and_erase(home, count):
    def search():
        return median(timed(desk.search, corpus.query(n), limit=20) for n in range(0, count, count // 10))

    def timed_search(*args):
        result = []
        searching.append(timed(lambda: result.append(search_for_mentions(*args))))
        return result[0]

    search_for_mentions, erasures, searching, after = mentions.search, [], [], []
    with Desk(home) as desk, patch.object(mentions, "search", timed_search):
        times = {"first search": timed(desk.search, corpus.query(0), limit=20), "search": search()}
        erased = _subjects(count)[: 4 if count > 100_000 else corpus.ERASED]  # each reads the whole store
        for subject in erased:
            if subject == erased[-1]:
                desk.erase(subject=corpus.subject(subject), dry_run=True)
            whole = timed(desk.erase, subject=corpus.subject(subject))
            erasures.append(whole - searching[-1])
            after.append(timed(desk.search, corpus.query(subject), limit=20))
    return times | {
        "erase": median(erasures),
        "mentions": median(searching[:-1]),
        "after a preview": whole,
        "search after an erasure": median(after),
    }


def one_large_subject(home):
    with Desk(home) as desk, desk.run(subject=corpus.subject(0)) as run:
        seconds = [timed(run.recall, corpus.query(number)) for number in range(21)]
    return {"first": seconds[0], "later": median(seconds[1:])}


def one_long_run(home, steps):
    with Desk(home) as desk:
        with desk.run(subject=corpus.subject(0)) as run:
            seconds = [timed(run.message, corpus.text(number)) for number in range(steps - 1)]
            answer = run.output(corpus.text(0))
        tenth = steps // 10
        return {
            "growth": median(seconds[-tenth:]) / median(seconds[:tenth]),
            "page": timed(desk.runs, run.id, limit=100),
            "why": timed(desk.why, answer.id),
        }


def _subjects(count):
    subjects = count // corpus.PER_SUBJECT
    return Random(0).sample(range(subjects), min(SAMPLED, subjects))
