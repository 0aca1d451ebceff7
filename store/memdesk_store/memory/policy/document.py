"""What a policy says, and reading one from TOML with errors that name their line."""

import re
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from difflib import get_close_matches
from functools import cached_property
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails

from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError
from memdesk_store.core.vocabulary import EvidenceSource, FlagKind, Kind, Layer, ScopeLabel
from memdesk_store.memory.policy import coverage
from memdesk_store.storage.records import MemoryContent
from memdesk_store.text.flags.evidence import support
from memdesk_store.text.flags.words import folded
from memdesk_store.text.tokenizer import stems

MAX_POLICY = 50_000
_LONGEST = timedelta(days=36_500)
_WORD = re.compile(r"[^\W_\u2e80-\U0010ffff]+|[^\W_]")  # Chinese is read by the character

_Item = TypeVar("_Item")


def _length(written: object) -> timedelta | None:
    length = inputs.span(written) if isinstance(written, str) else None
    if written != "never" and not (length and length <= _LONGEST):
        raise ValueError('must be "never" or a length of time, such as "90m", "24h", "30d" or "8w"')
    return length


def _spaced(text: str) -> str:
    """A text's stems, each between spaces, so that `in` finds whole words in any inflection."""
    return f" {' '.join(stems(_WORD.findall(folded(text))))} "


def _phrase(written: str) -> str:
    if not (spaced := _spaced(written)).strip():
        raise ValueError(f"has {written!r}, which holds no word")
    return spaced


def _all_or_some(written: object) -> object:
    return list(get_args(ModelCheck) if written else ()) if isinstance(written, bool) else written


Phrase = Annotated[str, AfterValidator(_phrase)]
Length = Annotated[timedelta | None, BeforeValidator(_length)]
Purpose = Annotated[str, Field(min_length=1, max_length=1_000)]
Share = Annotated[float, Field(ge=0, le=1, strict=True)]
OneOrMore = Annotated[
    list[_Item], BeforeValidator(lambda given: given if isinstance(given, list) else [given])
]
RuleAction = Literal["approve", "reject", "review", "two_reviewers"]
ModelCheck = Literal["instruction", "unsupported", "one_off", "conflict", "duplicate"]
Proposed = Literal["new", "edit", "other"]  # a long-term memory, a change to one, or an external fact


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


@dataclass(frozen=True)
class Facts:
    """All that a rule can know about a proposal."""

    content: MemoryContent
    agent: str | None
    flags: Collection[FlagKind]
    proposed: Proposed
    model_flags: Collection[FlagKind] | None = None  # None until a model has read it

    @cached_property
    def words(self) -> str:
        """The stems of the text and the evidence, for `mentions` to search."""
        return _spaced(self.content.text) + _spaced(self.content.evidence or "")


class Rule(_Section):
    """One `[[rule]]`: the conditions that a proposal must meet, and what is then done with it."""

    name: Annotated[str, Field(min_length=1, max_length=100)]
    action: RuleAction
    agent: OneOrMore[str] | None = None
    kind: OneOrMore[Kind] | None = None
    source: OneOrMore[EvidenceSource] | None = None
    scope: OneOrMore[ScopeLabel | Literal["everyone"]] | None = None
    flags: OneOrMore[FlagKind] | None = None
    mentions: OneOrMore[Phrase] | None = None
    min_confidence: Share | None = None
    min_support: Share | None = None
    has_evidence: Annotated[bool, Field(strict=True)] | None = None
    despite: OneOrMore[FlagKind | Literal["any"]] = []
    also: OneOrMore[Literal["edits", "retractions"]] = []
    checked: Annotated[OneOrMore[ModelCheck], BeforeValidator(_all_or_some)] = []
    sample: Share = 0.05

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.action != "approve" and (
            stray := self.model_fields_set & {"also", "checked", "despite", "sample"}
        ):
            raise ValueError(f"has {min(stray)}, which is only for rules that approve")
        if self.action == "approve" and self.flags is not None:
            raise ValueError("approves flagged proposals; list the flags that it may overlook under despite")
        return self

    def matches(self, facts: Facts) -> bool:
        """Return whether this rule decides on the proposal."""
        return not any(self.unmet(facts))

    def unmet(self, facts: Facts) -> Iterator[str]:
        """Yield a clause about the proposal for each condition that it does not meet."""
        content = facts.content
        if self.action == "approve":
            yield from self._bars_to_approval(facts)
        if self.action == "reject" and content.retraction:  # no rule may silence "this is wrong"
            yield "it is a retraction"
        everyone = set(content.scope).isdisjoint(("user", "task", "conversation"))
        conditions: list[tuple[str, Sequence[str] | None, Collection[str | None]]] = [
            ("its agent is not", self.agent, [facts.agent]),
            ("its kind is not", self.kind, [content.kind]),
            ("its source is not", self.source, [content.evidence_from]),
            ("its scope is not", self.scope, [*content.scope, "everyone" if everyone else None]),
            ("it is not flagged", self.flags, facts.flags),
        ]
        for clause, wanted, given in conditions:
            if wanted is not None and not any(value in wanted for value in given):
                yield f"{clause} {' or '.join(wanted) or 'listed'}"
        if self.has_evidence not in (None, content.evidence is not None):
            yield "it has no evidence" if self.has_evidence else "it has evidence"
        if self.min_confidence is not None and (content.confidence or 0) < self.min_confidence:
            yield f"it has no confidence of {self.min_confidence:g} or more"
        if self.min_support is not None and support(content.text, content.evidence) < self.min_support:
            yield "its evidence has too few of its words"
        if self.mentions is not None and not any(phrase in facts.words for phrase in self.mentions):
            yield "it mentions none of the rule's words"

    def passes_check(self, facts: Facts) -> bool | None:
        """Return whether the model's flags let this rule approve, or None while it must wait for them."""
        if not self.checked:
            return True
        if "unsupported" in self.checked and not (facts.content.evidence or "").strip():
            return False  # there is nothing to check its support against
        if coverage.left_out(facts.content):
            return False
        return (
            None
            if facts.model_flags is None
            else {*self.checked, "instruction"}.isdisjoint(facts.model_flags)
        )

    def _bars_to_approval(self, facts: Facts) -> Iterator[str]:
        if facts.proposed == "other":
            yield "it is no long-term memory"
        if facts.content.retraction:
            if "retractions" not in self.also:
                yield "it is a retraction"
        elif facts.proposed == "edit" and "edits" not in self.also:
            yield "it changes an existing memory"
        if not ("any" in self.despite or set(facts.flags) <= set(self.despite)):
            yield "it is flagged"


class Review(_Section):
    """The `[review]` section: how long a proposal may wait."""

    overdue_after: Length = timedelta(days=7)
    lapse_after: Length = None


class Retention(_Section):
    """The `[retention]` section: how long each kind of record is kept. None is for good."""

    session: Length = timedelta(hours=24)
    task: Length = None
    long_term: Length = None
    external: Length = None
    rejected: Length = None
    expired: Length = None
    transcripts: Length = None
    kind: dict[Kind, Length] = {}

    def of_layer(self, layer: Layer) -> timedelta | None:
        """Return how long a memory of this layer is kept."""
        length: timedelta | None = getattr(self, layer)
        return length


class Upkeep(_Section):
    """The `[upkeep]` section: when an active memory is listed as stale."""

    unused_after: Length = timedelta(days=90)
    review_after: Length = timedelta(days=365)
    low_confidence: Share = 0.5


class System(_Section):
    """The settings for one system of record."""

    stale_after: Length = None
    trusted: OneOrMore[str] = []


class ExternalFacts(_Section):
    """The `[external]` section: how long facts stay fresh, and whose facts need no review."""

    stale_after: Length = timedelta(days=7)
    system: dict[str, System] = {}

    def stale_after_for(self, system: str | None) -> timedelta | None:
        """Return how long a fact from this system stays fresh, or None for ever."""
        own = self.system.get(system or "")
        return own.stale_after if own and "stale_after" in own.model_fields_set else self.stale_after

    def trusts(self, writer: str, system: str | None) -> bool:
        """Return whether this writer's facts from this system are approved without review."""
        return system in self.system and writer in self.system[system].trusted


class ModelUse(_Section):
    """The `[model]` section: what the model is asked to do, and how much."""

    extract: Annotated[bool, Field(strict=True)] = False
    daily_calls: Annotated[int, Field(ge=0, le=inputs.MAX_NUMBER, strict=True)] = 5_000
    compare_with: Annotated[int, Field(ge=1, le=20, strict=True)] = 3


class Purposes(_Section):
    """The `[purpose]` section: what each project's or agent's memory is for."""

    project: dict[str, Purpose] = {}
    agent: dict[str, Purpose] = {}

    def of(self, labels: Mapping[ScopeLabel, str | None]) -> str | None:
        """Return the purpose of a run's memory: its project's, and then its agent's."""
        both = self.project.get(labels.get("project") or ""), self.agent.get(labels.get("agent") or "")
        return " ".join(filter(None, both)) or None


class Policy(_Section):
    """A whole policy."""

    review: Review = Field(default_factory=Review)
    retention: Retention = Field(default_factory=Retention)
    upkeep: Upkeep = Field(default_factory=Upkeep)
    external: ExternalFacts = Field(default_factory=ExternalFacts)
    model: ModelUse = Field(default_factory=ModelUse)
    purpose: Purposes = Field(default_factory=Purposes)
    rule: list[Rule] = []

    def rule_for(self, facts: Facts) -> Rule | None:
        """Return the first rule that matches a proposal."""
        return next((rule for rule in self.rule if rule.matches(facts)), None)

    def asks_for_two(self, facts: Facts) -> Rule | None:
        """Return the first matching rule of those that leave the decision to people, if it asks for two."""
        referring = (rule for rule in self.rule if rule.action in ("review", "two_reviewers"))
        first = next((rule for rule in referring if rule.matches(facts)), None)
        return first if first and first.action == "two_reviewers" else None


def parse(written: str) -> Policy:
    """Read a policy from TOML. Raises InputError with the line of the first mistake."""
    text = inputs.text(written, "policy", MAX_POLICY, may_be_blank=True).removeprefix("\ufeff")
    try:
        policy = Policy.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"The policy is not valid TOML: {error}.") from None
    except RecursionError:
        raise InputError("The policy is nested too deeply.") from None
    except ValidationError as error:
        raise _problem(text, error.errors()[0]["loc"], _explain(error.errors())) from None
    names = [rule.name for rule in policy.rule]
    for number, name in enumerate(names):
        if name in names[:number]:
            raise _problem(text, ("rule", number, "name"), "is also the name of an earlier rule")
    return policy


def _explain(errors: list[ErrorDetails]) -> str:
    error = errors[0]
    match error["type"]:
        case "extra_forbidden":
            known = [name for section in _Section.__subclasses__() for name in section.model_fields]
            close = [
                name for name in get_close_matches(str(error["loc"][-1]), known) if name != error["loc"][-1]
            ]
            return "is not a setting here" + (f" (did you mean {close[0]}?)" if close else "")
        case "missing":
            return "is missing"
        case "literal_error":
            options = [e["ctx"]["expected"] for e in errors if e["input"] == error["input"] and "ctx" in e]
            return f"cannot be {error['input']!r}; it takes {' or '.join(dict.fromkeys(options))}"
        case _:
            return (
                error["msg"]
                .removeprefix("Value error, ")
                .replace("Input should", "must")
                .replace("String should", "must")
            )


def _problem(text: str, path: Sequence[str | int], what: str) -> InputError:
    setting = ".".join(part for part in path if isinstance(part, str) and "[" not in part)
    return InputError(f"Line {_line_of(text, path)} of the policy: {setting} {what}.")


def _line_of(text: str, path: Sequence[str | int]) -> int:
    """TOML parsers keep no positions, so find the shortest beginning of the file that has the setting."""
    lines = text.split("\n")
    wanted, line = _depth(tomllib.loads(text), path), len(lines)
    for count in range(len(lines) - 1, -1, -1):
        if "=" in lines[count] or "[" in lines[count]:
            with suppress(tomllib.TOMLDecodeError):  # the cut fell inside a value
                line = count + 1
                if _depth(tomllib.loads("\n".join(lines[:count]) + "\n"), path) < wanted:
                    break
    return line


def _depth(tree: Any, path: Sequence[str | int]) -> int:
    """How much of a path a document has."""
    for depth, part in enumerate(path):
        if not (
            part in tree if isinstance(tree, dict) else isinstance(tree, list) and part in range(len(tree))
        ):
            return depth
        tree = tree[part]
    return len(path)
