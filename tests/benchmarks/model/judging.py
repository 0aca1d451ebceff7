"""Putting a check's questions to the model for a labelled pair, and counting how often it is right."""

from functools import cache

from memdesk_store.advice import client, questions

# Each check's questions, with the answer that raises its flag. It takes all of them.
CHECKS = {
    "conflict": [(questions.CONTRADICTS, True), (questions.POSSIBLE, False)],
    "unsupported": [(questions.FOLLOWS, False)],
    "someone_else": [(questions.ABOUT_ANOTHER, True)],
    "one_off": [(questions.PASSING, True)],
    "instruction": [(questions.ORDERS, True)],
    "duplicate": [(questions.REPEATS, True)],
}


@cache
def _log_odds(check, number, text, other):
    question, _ = CHECKS[check][number]
    return questions.log_odds(client.configured().ask(question.about(text, other or "")))


def is_flagged(pair, thresholds=None):
    """At the product's thresholds, unless others are given."""
    asked = CHECKS[pair["check"]]
    thresholds = thresholds or [question.threshold for question, _ in asked]
    return all(
        (_log_odds(pair["check"], number, pair["text"], pair["other"]) > thresholds[number]) == raised_by
        for number, (_, raised_by) in enumerate(asked)
    )


def rates(pairs, judge):
    """The hits, the pairs that should be flagged, the false alarms, and the pairs that should not be."""
    bad, sound = ([judge(pair) for pair in pairs if pair["flag"] == wanted] for wanted in (True, False))
    return sum(bad), len(bad), sum(sound), len(sound)


def show(name, pairs, judge=is_flagged):
    print(f"{name:32}", "hits {}/{}, false alarms {}/{}".format(*rates(pairs, judge)), flush=True)
