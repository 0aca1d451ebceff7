"""The store's health, and what a policy would do."""

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from memdesk_console.render.layout import Block, bullet, fields, lines, listed, paragraphs, section
from memdesk_console.render.memories import memory_brief
from memdesk_console.render.words import GOOD, caution, dim, joined, line, when
from memdesk_store.advice.backlog import ModelStatus
from memdesk_store.core import labels
from memdesk_store.core.display import counted, percent
from memdesk_store.review.queue import Queue
from memdesk_store.review.rule_oversight import CheckTrial, RuleTrial, Trial
from memdesk_store.service.health import Status
from memdesk_store.service.rates import Rate

_BARS = "▁▂▃▄▅▆▇"
_TREND_DAYS = 30


def status(now: Status) -> RenderableType:
    attention: list[Block] = [bullet(caution(sentence)) for sentence in now.attention] or [
        Text("Nothing needs attention.", GOOD)
    ]
    days = now.days[-_TREND_DAYS:]
    overall = _grid("", f"Last {counted(len(now.days), 'day')}", "Day by day")
    for heading, counts in (
        ("Proposed", [d.proposed for d in now.days]),
        ("Decided", [d.decided for d in now.days]),
    ):
        shares = [count / max(counts) if count else None for count in counts[-_TREND_DAYS:]]
        overall.add_row(heading, f"{sum(counts):,}", sparkline(shares))
    for name, label in labels.RATE.items():
        overall.add_row(
            label.title,
            _rate(getattr(now.rates, name)),
            sparkline([getattr(d.rates, name).share for d in days]),
        )
    agents = _grid("Agent", "Pending", *(label.column for label in labels.RATE.values()))
    for agent in now.agents:
        agents.add_row(
            line(agent.agent, 20),
            f"{agent.pending:,}",
            *(_share(getattr(agent.rates, n)) for n in labels.RATE),
        )
    summary = Text(f"{_queue(now)}. The log has {counted(now.events, 'event')}.")
    model = section("Model", _model(now.model, len(now.days))) if now.model else None
    return paragraphs(lines(summary, *attention), overall, agents if now.agents else None, model)


def sparkline(shares: list[float | None]) -> Text:
    return Text.assemble(*(dim("·") if s is None else _BARS[round(s * (len(_BARS) - 1))] for s in shares))


def trial(tried: Trial) -> RenderableType:
    summary = (
        f"Of {counted(tried.proposals, 'past proposal')}, {tried.left_to_people:,} would go to a person."
    )
    return paragraphs(Text(summary), *map(rule_trial, tried.rules), check_trials(tried.checks))


def check_trials(checks: list[CheckTrial]) -> Block:
    if not checks:
        return None
    grid = _grid("", *labels.CHECK_TRIAL.values())
    for check in checks:
        grid.add_row(labels.check_name(check.check), *(f"{getattr(check, n):,}" for n in labels.CHECK_TRIAL))
    return section("The model's checks", lines(Text(checks[0].summary), grid))


def rule_trial(rule: RuleTrial) -> RenderableType:
    outcomes = ", ".join(
        f"{count:,} {labels.RULE_OUTCOME[outcome]}" for outcome, count in rule.outcomes.items()
    )
    people = f"People agreed on {rule.agreed:,} and disagreed on {rule.disagreed:,}."
    verdict = joined(caution(people) if rule.disagreed else people) if rule.agreed or rule.disagreed else None
    body = lines(Text(outcomes or "Matches none."), verdict, listed(rule.disagreements, memory_brief))
    return lines(section(line(rule.rule).plain if rule.rule else "No rule", body))


def _model(model: ModelStatus, days: int) -> Block:
    tokens = f"{model.input_tokens:,} tokens in and {model.output_tokens:,} out"
    return fields(
        ("Name", line(model.model) if model.model else dim("none is set here")),
        ("Backlog", f"{counted(model.to_extract, 'run')} to read, {model.to_check:,} to check"),
        ("Given up", caution(counted(model.given_up, "job")) if model.given_up else None),
        ("Today", f"{model.calls_today:,} of at most {counted(model.daily_calls, 'call')}"),
        (counted(days, "day"), f"{counted(model.calls, 'call')}, {model.failures:,} failed; {tokens}"),
    )


def _grid(*headings: str) -> Table:
    return Table(*headings, box=None, header_style="dim", pad_edge=False)


def _queue(queue: Queue) -> str:
    since = f", the oldest since {when(queue.oldest_pending)}" if queue.oldest_pending else ""
    return f"{queue.pending:,} pending{since}"


def _share(rate: Rate) -> Text:
    return Text(percent(rate.share), "dim" if rate.share is None else "")


def _rate(rate: Rate) -> Text:
    return joined(_share(rate), dim(f"{rate.count:,} of {rate.of:,}") if rate.of else None)
