"""Reading past a message on which the model keeps failing, and coming back to it when a person asks.

A job's `singly` has the places of messages that each get a call of their own, and last the place where
ordinary reading goes on. Those that the job has passed no longer count. `skipped` has the places of the
messages that failed by themselves.
"""

import json
from collections.abc import Iterable

from memdesk_store.advice import transcript
from memdesk_store.advice.transcript import Position
from memdesk_store.storage import model_queue
from memdesk_store.storage.db.tables import ModelJobRow, RunRow
from memdesk_store.storage.records import EventNote
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction


def notice(run: str) -> str:
    """Return the words for a run with a skipped message."""
    return (
        f"The model kept failing on a message of run {run}, which was skipped. "
        f"To try again: memdesk extract {run}"
    )


def next_part(tx: ReadTransaction, job: ModelJobRow) -> int:
    """Move a claimed job to where it reads next, and return how many characters its call takes."""
    if ahead := _ahead(job):
        steps = transcript.spoken(tx, job.id)
        for place in ahead[:-1]:
            turns, _ = transcript.stretch(tx, steps[: place.steps + 1], place)
            if turns and turns[-1].source:  # or else it has been erased
                job.steps_read, job.characters_read = place
                return len(turns[-1].text)
        job.steps_read, job.characters_read = ahead[-1]
    return transcript.STRETCH


def is_read_singly(job: ModelJobRow) -> bool:
    """Return whether the job's next call is for one message of a stretch that had failed."""
    return len(_ahead(job)) > 1


def get_past(tx: WriteTransaction, job: ModelJobRow) -> bool:
    """Take the stretch that failed apart or, if it is one message, skip it. Returns whether it skipped."""
    steps, start = transcript.spoken(tx, job.id), _reached(job)
    turns, end = transcript.stretch(tx, steps, start)
    said = {turn.step.id for turn in turns if turn.source}
    places = [max(start, Position(n, 0)) for n, step in enumerate(steps) if step.id in said]
    model_queue.update(tx, job.id, tries=0, retry_at=None, busy_until=None)
    if len(places) != 1 and not is_read_singly(job):
        model_queue.update(tx, job.id, singly=_written([*places, end]))
        return False
    bad, run = start if is_read_singly(job) else places[0], tx.get(RunRow, job.id)
    skipped = _written([*_places(job.skipped), bad])
    model_queue.update(tx, job.id, steps_read=bad.steps + 1, characters_read=0, skipped=skipped)
    day = model_queue.today(tx)
    day.failure = None  # it was this message's, and holds up no other work
    model_queue.keep(tx, day)
    tx.log(
        "run.message_skipped",
        run=run.id,
        step=steps[bad.steps].id,
        subject=run.subject,
        note=EventNote(reason=notice(run.id)),
        owner=run.owner,
    )
    return True


def go_back(tx: WriteTransaction, run: str) -> None:
    """Have a run's skipped messages read again, and none of those between them.

    What the model is making of the run just now is dropped, and read afresh.
    """
    if (job := model_queue.job(tx, run)) and (skipped := _places(job.skipped)):
        steps, characters = min(skipped)
        model_queue.update(
            tx,
            run,
            steps_read=steps,
            characters_read=characters,
            singly=_written([*skipped, *(_ahead(job) or [_reached(job)])]),
            skipped=None,
            busy_until=None,
            turn=job.turn + 1,
        )


def _reached(job: ModelJobRow) -> Position:
    return Position(job.steps_read, job.characters_read)


def _ahead(job: ModelJobRow) -> list[Position]:
    reached = _reached(job)
    return [max(place, reached) for place in _places(job.singly) if place.steps >= reached.steps]


def _places(written: str | None) -> list[Position]:
    return [Position(*place) for place in json.loads(written or "[]")]


def _written(places: Iterable[Position]) -> str:
    return json.dumps(sorted(places))
