"""Memdesk's side, through its public API, so that the release can run it too.

Each function runs in a process of its own, on the store that the environment names. Times are in seconds.
"""

from random import Random
from statistics import mean, median

from memdesk import Desk
from tests.benchmarks.scale import corpus
from tests.benchmarks.scale.timing import p95, timed

SAMPLED = 100  # subjects
IN_A_CALL = 100  # proposals
TURNS_EACH = 5  # for a subject


def open_and_close():
    return timed(lambda: Desk().close())


def import_(path, count, approve=True):
    reports = []
    with Desk() as desk:
        seconds = timed(lambda: reports.append(desk.import_(path, approve=approve)))
    assert (reports[0].new, reports[0].failed) == (count, 0), reports[0]
    return seconds


def verify():
    with Desk() as desk:
        return timed(desk.verify)


def propose(count):
    """Ten to a subject. The first subject's load the code, and are left out."""
    seconds = []
    with Desk() as desk:
        for subject in range(count // 10 + 1):
            with desk.run(subject=corpus.subject(subject)) as run:
                seconds += [timed(run.propose, corpus.proposal(subject * 10 + n)) for n in range(10)]
    return mean(seconds[10:])


def propose_in_calls(count):
    """The time of a `MemdeskStore.batch` of long-term puts about one subject. The first is left out."""
    from langgraph.store.base import PutOp

    from memdesk.langgraph import MemdeskStore

    puts = [PutOp(*corpus.item(*memory)) for memory in corpus.memories(count + IN_A_CALL, IN_A_CALL)]
    with Desk() as desk:
        store = MemdeskStore(desk, {"memories/{subject}": "long_term"})
        seconds = [timed(store.batch, puts[n : n + IN_A_CALL]) for n in range(0, len(puts), IN_A_CALL)]
        assert desk.pulse().pending == len(puts)
    return mean(seconds[1:])


def turn(count):
    """Five for each subject, who has a hundred memories. The first subject's are left out."""

    def take(subject, number):
        with desk.run(subject=corpus.subject(subject)) as run:
            run.message(corpus.query(number))
            hits = run.recall(corpus.query(number))
            assert hits
            run.prompt(hits)
            run.output(corpus.text(number))
            run.propose(corpus.proposal(number))

    with Desk() as desk:
        seconds = [
            timed(take, subject, subject * corpus.PER_SUBJECT + n)
            for subject in range(count // TURNS_EACH + 1)
            for n in range(TURNS_EACH)
        ]
    return mean(seconds[TURNS_EACH:])


def recall(count):
    """A subject's first recall in a process builds their index. It is timed apart from the next four."""
    first, later = [], []
    with Desk() as desk:
        for subject in _subjects(count):
            with desk.run(subject=corpus.subject(subject)) as run:
                numbers = range(subject * corpus.PER_SUBJECT, subject * corpus.PER_SUBJECT + 5)
                seconds = [timed(run.recall, corpus.query(number)) for number in numbers]
                run.output(corpus.text(numbers[0]))
                run.propose(corpus.proposal(subject))
            first.append(seconds[0])
            later += seconds[1:]
    return {
        "first": median(first),
        "later": median(later),
        "mean": mean(first + later),
        "p95": p95(first + later),
    }


def preview(subject):
    """Opening the store counts. Starting Python and importing the SDK do not."""

    def open_and_preview():
        with Desk() as desk:
            desk.erase(subject=corpus.subject(subject), dry_run=True)

    return timed(open_and_preview)


def search_and_erase(count):
    erasures, after = [], []
    with Desk() as desk:
        first = timed(desk.search, corpus.query(0), limit=20)
        searches = [timed(desk.search, corpus.query(n), limit=20) for n in range(0, count, count // 10)]
        for subject in _subjects(count)[: corpus.ERASED]:
            erasures.append(timed(desk.erase, subject=corpus.subject(subject)))
            after.append(timed(desk.search, corpus.query(subject), limit=20))
    return {
        "first search": first,
        "search": median(searches),
        "erase": median(erasures),
        "search after an erasure": median(after),
    }


def one_large_subject():
    with Desk() as desk, desk.run(subject=corpus.subject(0)) as run:
        seconds = [timed(run.recall, corpus.query(number)) for number in range(21)]
    return {"first": seconds[0], "later": median(seconds[1:])}


def one_long_run(steps):
    with Desk() as desk:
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
