"""Memories that claim more than was said: for longer, or for more people."""

import re
from bisect import bisect_left
from itertools import islice, pairwise

from memdesk_store.core.views import Flag, Span
from memdesk_store.text.flags.evidence import substance
from memdesk_store.text.flags.patterns import CuedPattern, Passage, Rules
from memdesk_store.text.flags.words import Word

_PASSING = Rules(
    CuedPattern(
        "",
        "this once|this time|one time only|for the moment|right now|for the time being"
        "|temporarily|as an exception|an exception for|make an exception|exceptionally|tonight|tomorrow"
        "|this morning|this afternoon|this evening|this week|this weekend|this month|in the meantime"
        "|这次|这一次|本次|这回|仅此一次|破例|暂时|暂且|今天|今晚|今早|明天|这周|本周|这个月|这两天|这几天|眼下|此刻",
    ),
    CuedPattern(
        "",
        "for this|on this|just this|only this",
        r" (?:one|order|trip|flight|booking|ticket|task|call|session|pr|release|run)\b",
    ),
    CuedPattern("", "one-off", r"(?! (?!(?:exception|request|favou?r|thing|order|change|only)\b)\w)"),
    CuedPattern("", "at the moment", r"(?! (?:of|when|that|the|it)\b)"),
    CuedPattern("", "that", r" (?:day|night|week|weekend)\b"),
    CuedPattern("", "it's a|it is a|this is a", r" (?:gift|present) for\b"),
    CuedPattern("", "today", "(?![('])"),
    CuedPattern("", "for now", "(?<!bye.for.now)"),
    CuedPattern("", "this", r" (?:mon|tues|wednes|thurs|fri|satur|sun)day"),
    CuedPattern("", "for", r" (?:a|the next) (?:few|couple of|\w{1,5}) (?:hours|days|weeks)"),
    CuedPattern(
        "",
        "until",
        r" (?:further notice|next|\w{3,6}day|[^.,\n]{1,30}? (?:is|are) (?:fixed|back|over|done|resolved))",
    ),
    CuedPattern("", "临时", "(?!文件|目录|表|变量)"),
)
_LASTING = re.compile(
    r"\b(?:always|usually|every|as ever|from now on|from today|going forward|as a rule|by default|decided)\b"
    r"|一直|总是|每次|每天|每周|以后|今后|天起|一向|向来|老样子|决定"
)
_EVENT = re.compile(
    r"\b(?:19|20)\d\d\b|\d[月日号]|^(?:the )?(?:\w{1,20} ){1,2}(?<!is )(?<!are )(?<!be )"
    r"(?:\w{2,20}[^e]ed|was|had|took|went|got|made|met|saw|bought|chose|ran|won|lost|found|gave|sent)\b"
)
_SENTENCE_END = re.compile(r"[.!?;](?=\s)|[\n。!?;]")
_CLAUSE_END = re.compile(
    r",(?!\d)|[—–]| - |\b(?:but|so(?! (?:much|many|very)\b)|because|although|though)\b|但是|所以|因为"
    r"|\band(?= (?:i|we|my|it|you|am|is|are|have|need|want|would|will|can|could|please)\b)"
)
_BARE = re.compile(
    r"(?:\W|\b(?:but|so|and|just|only|for|please|though)\b|[就只仅先吧]|但是)*"
)  # around a remark
_SPEAKER = re.compile(r"\b(?:i|my|we|our)\b|我")
_REQUEST = re.compile(
    r"^(?:so|and|所以)|\b(?:please|need|want|(?:can|could|will|would) (?:you|i|we))\b|[请吗]"
)
_ONSET = re.compile(
    r"\b(?:diagnosed|started|began|became|moved (?:to|house)|got (?:married|engaged)|retired|graduated|quit"
    r"|adopted|gave up|found out)\b|确诊|查出|搬到|搬家|退休"
)
_DATE = re.compile(
    r"(?<!for )(?<!only )(?<!just )(?:today|this (?:morning|afternoon|week|month)|今天|今早|这周)"
)
_MAX_REMARKS = 50
_LONGEST = 300  # characters. In a longer text, a remark bears on one sentence among many
_QUOTED = re.compile(r'"[^"\n]*"|“[^”\n]*”|`[^`\n]*`|「[^」\n]*」')
_DISOWNED = re.compile(r"(?:\bnot|n't|rather than|instead of|不是|不只是)(?: just| only)?(?: an?| for)? ?$")

_EVERYBODY = Rules(
    CuedPattern("", "everyone|everybody|nobody|no one|所有人|每个人|大家都|人人"),
    CuedPattern(
        "",
        "all|every|most|any",
        r" (?:our |the )?(?:users?|customers?|clients?|people|guests?|passengers?|employees?)\b",
    ),
    CuedPattern(
        "",
        "users|customers|clients|people|guests|passengers",
        r" (?:\w{2,9}ly |always |all |do not |don't |never )?(?:prefer|like|want|hate|dislike|love|expect)\b",
    ),
    CuedPattern("", "所有|全部|全体|每个|每位", "的?(?:用户|客户|顾客|员工|乘客)"),
    CuedPattern("", "用户|客户|顾客", "们?(?:都|普遍|一般)"),
)
_ONESELF = re.compile(
    r"\b(?:i(?! (?:think|found|noticed|saw|believe|checked|guess|see|know|heard|ran|tried)\b)|me|my|mine)\b"
    r"|我(?!们|发现|觉得|认为|看到|司)"
)


def one_off(text: Passage, evidence: Passage | None, claimed: list[Word], said: list[Word]) -> Flag | None:
    if (match := _own_remark(text)) and not _LASTING.search(text.plain):
        return Flag("one_off", "It speaks of a passing moment, but has no expiry.", Span(*match.span()))
    if evidence is None or (_EVENT.search(text.plain) and not _LASTING.search(text.plain)):
        return None  # a record of what happened once stays true
    remarks = _remarks(evidence)
    if not remarks:
        return None

    ends = [match.start() for match in _SENTENCE_END.finditer(evidence.plain)]
    bounds = [0, *ends, len(evidence.plain)]
    keys = {word.key for word in substance(claimed)}
    support: list[set[str]] = [set() for _ in bounds]
    for word in said:
        if word.key in keys:
            support[bisect_left(ends, word.start)].add(word.key)
    most = max(map(len, support))
    shared = [word for word in said if word.key in keys]
    for remark in remarks:
        # The remark must be in the sentence that the memory rests on, or stand alone beside it.
        sentence = bisect_left(ends, remark.start())
        start, end = bounds[sentence : sentence + 2]
        alone = end - start <= len(remark[0]) + 12 and remark[0] not in ("today", "今天")
        limits = len(support[sentence]) == most and _limits(remark, evidence.plain, start, end, shared)
        if (limits or alone) and not _LASTING.search(evidence.plain, start, end):
            reason = "The evidence is about one occasion, but the memory is worded to last."
            return Flag("one_off", reason, Span(*remark.span()), "evidence")
    return None


def _limits(remark: re.Match[str], plain: str, start: int, end: int, shared: list[Word]) -> bool:
    """Whether a remark bears on the clause of its sentence that has the most of the memory's words."""
    cuts = [match.start() for match in _CLAUSE_END.finditer(plain, start, end)]
    clauses = list(pairwise([start, *cuts, end]))
    support: list[set[str]] = [set() for _ in clauses]
    for word in shared:
        if start <= word.start < end:
            support[bisect_left(cuts, word.start)].add(word.key)
    most = max(map(len, support))
    rested_on = [clause for clause, keys in zip(clauses, support, strict=True) if len(keys) == most]
    if _DATE.match(plain, remark.start()) and any(_ONSET.search(plain, *clause) for clause in rested_on):
        return False  # it only says when something lasting began
    own = clauses[bisect_left(cuts, remark.start())]
    if own in rested_on or _BARE.fullmatch(plain[own[0] : remark.start()] + plain[remark.end() : own[1]]):
        return True
    # What is left is a passing reason for a passing wish: "A taxi, the trains are on strike today."
    is_request = _REQUEST.search(plain[slice(*own)].strip(", ")) or plain[own[1] : own[1] + 1] == "?"
    return not (is_request or all(_SPEAKER.search(plain, *clause) for clause in rested_on))


def _remarks(passage: Passage) -> list[re.Match[str]]:
    """The words that speak of a passing moment, except in "not just this once"."""
    found = (match for _, match in islice(_PASSING.matches(passage), _MAX_REMARKS))
    return [m for m in found if not _DISOWNED.search(passage.plain, max(0, m.start() - 25), m.start())]


def _own_remark(text: Passage) -> re.Match[str] | None:
    """A remark that bears on the whole memory, and that the memory does not merely quote."""
    if len(text.text) > _LONGEST:
        return None
    for match in _remarks(text):
        if not any(quoted.start() <= match.start() < quoted.end() for quoted in _QUOTED.finditer(text.plain)):
            return match
    return None


def generalised(text: Passage, evidence: Passage | None) -> Flag | None:
    """Find a memory that is worded for everybody, though its evidence is not."""
    match = _EVERYBODY.first(text)
    if match and evidence and _ONESELF.search(evidence.plain) and not _EVERYBODY.first(evidence):
        return Flag("wide_scope", "One person's remark is worded as true of everybody.", Span(*match.span()))
    return None


def shared_too_widely(
    text: Passage, evidence: Passage | None, claimed: list[Word], *, preference: bool
) -> Flag | None:
    """For a memory that everybody's runs can recall: whether it is really one person's."""
    reason = "It comes from one person, but would be recalled for everybody."
    if match := _EVERYBODY.first(text):
        return Flag("wide_scope", reason, Span(*match.span()))
    if evidence and (match := _ONESELF.search(evidence.plain)):
        return Flag("wide_scope", reason, Span(*match.span()), "evidence")
    liking = next((Span(word.start, word.end) for word in claimed if word.key == "like"), None)
    if liking or preference:
        return Flag("wide_scope", reason, liking or Span(0, len(text.text)))
    return None
