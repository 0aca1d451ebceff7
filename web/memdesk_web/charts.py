"""The geometry of the overview's small charts."""

from collections.abc import Sequence

from memdesk_store.service.health import Day

WEEK = 7  # a day's own share jumps between 0 and 1 in a quiet store


def trend(days: Sequence[Day], rate: str) -> str:
    """An SVG path in a box of 100 by 100: the rate over the week up to each day, with gaps for no cases."""
    rates = [getattr(day.rates, rate) for day in days]
    path, drawing = [], False
    for place in range(len(rates)):
        week = rates[max(place + 1 - WEEK, 0) : place + 1]
        if cases := sum(each.of for each in week):
            x, y = 100 * place / max(len(rates) - 1, 1), 100 - 100 * sum(each.count for each in week) / cases
            path.append(f"L{x:.1f} {y:.1f}" if drawing else f"M{x:.1f} {y:.1f}h0")
        drawing = bool(cases)
    return "".join(path)
