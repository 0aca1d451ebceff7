"""Whether two wordings say the same, so that keeping either loses nothing.

They must have the same words, denied alike. The small words between those must give them the same roles, and
they may change places only where that cannot change who does what. In doubt the answer is no, since a
reviewer merges duplicates without reading each.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import combinations

from memdesk_store.text.flags.words import Word, folded, keys_of

_MOST_MOVED = 60  # words. A longer stretch in another order is not examined

# Small words that give the next phrase its role, each under the first of its group.
_ROLES = {
    word: group.split()[0]
    for group in (
        "is are am was were be been : = named called 是 为 叫",
        "in at on within during 在 于",
        "to into 到 给 对",
        "from 从",
        "for",
        "with",
        "by via 由 被 通过",
        "than 比",
        "of",
        "about",
        "as",
        "if when while unless",
        "because 因为",
        "so 所以",
        "把",
    )
    for word in group.split()
}
_INTERCHANGEABLE = ({"of", "for"}, {"of", "in"}, {"by", "in"})
_POSSESSIVE = ("'s", "'", "的")
_CONJUNCTIONS = frozenset("and or nor 和 与 及 或 、 & und oder et ou y e и или".split())  # noqa: SIM905
_STOPS = frozenset(",.;!\n。")
_SEQUENCE = frozenset("then first next last finally order respectively before after 先 再 后".split())  # noqa: SIM905

# Small words of which one text may leave out what the other has, but may not have another.
_SHADES = (
    ("he him his 他", "she her 她"),
    ("i me my we our 我", "you your 你 您"),
    ("like likes love loves enjoy enjoys 喜欢 爱", "want wants wish wishes 想要 希望"),
    ("within 内 以内", "in at on"),
    ("if when while", "unless"),
    ("and 和 与 及", "or 或"),
)
# Small words that weaken a statement or move it in time, so that both texts must have one or neither.
_HEDGES = (
    "may might can could 可以 能",
    "usually generally typically normally often 通常 一般 经常",
    "some 一些",
    "was were had did",
    "will ll",
    "would",
)
_BEING = re.compile(r"\b(?:is|are|am|be|been|was|were|has|have|had)(?:n't)? (?:\w+ )?$")
_PAST = re.compile(r"\w+[^e]ed|ate|went|ran|took|chose|wrote|sent|kept|paid|bought")
# Words that one text may have alone: "likes tea" and "likes to drink tea", "window seat" and "when flying".
_IMPLIED = {"drink": "tea coffee", "喝": "茶 咖啡", "fly": "seat"}
OPTIONAL_WORDS = len(_CONJUNCTIONS) + len(_IMPLIED) + 1  # that one text may have alone, with "allow"
_VERBS = frozenset({"use", "like", "live"})
_SMALL = re.compile(r"'s\b|[a-z]+|因为|所以|通过|[^\s]|\n")
_SIGN = re.compile(r"(?<=\w)-(?![\w-])|(?<![\w.])\.++(?=[\w/])|!(?=[=\w])|[^\w\s$€£¥=:`'.!]")


@dataclass(frozen=True)
class _Part:
    """A word in its place."""

    key: str
    nth: int  # among the words with this key
    role: str  # that of its phrase, or ""
    owns: bool  # as "Ada" does in "Ada's manager" and in "the manager of Ada"
    phrase: int
    joint: str  # "and" or "stop" if it begins an item of a list or a clause, or ""

    @property
    def id(self) -> tuple[str, int]:
        return self.key, self.nth


def says_the_same(text: str, ours: list[Word], other: str, theirs: list[Word]) -> bool:
    """`ours` and `theirs` are the words of the two texts."""
    left_out = _implied(ours, theirs) | _implied(theirs, ours)
    kept = [[word for word in words if word.key not in left_out] for words in (ours, theirs)]
    affirmed = [
        Counter(w.key for w in words if not w.denial and w.key not in _CONJUNCTIONS) for words in kept
    ]
    denied = [{word.key for word in words if word.denial} for words in kept]
    # "Use pnpm, never npm" need not say "use" again.
    if affirmed[0] != affirmed[1] or not (denied[0] ^ denied[1]) <= affirmed[0].keys() & keys_of(_VERBS):
        return False
    if _has_another_name(text, ours, other, theirs) or _has_another_shade(folded(text), folded(other)):
        return False
    if _signs(text) != _signs(other) or _over(text, ours) != _over(other, theirs):
        return False
    one_sided = denied[0] ^ denied[1]
    may_move = _SEQUENCE.isdisjoint(_SMALL.findall(folded(text)))
    return all(
        _same_roles(first, second) and _same_order(first, second, lists_may_move=may_move)
        for first, second in zip(
            _parts(text, ours, left_out, one_sided), _parts(other, theirs, left_out, one_sided), strict=True
        )
    )


def _implied(words: list[Word], others: list[Word]) -> set[str]:
    """The keys that only `words` has, and that add nothing to the rest."""
    own, other = {word.key for word in words}, {word.key for word in others}
    found = {
        key
        for word, by in _IMPLIED.items()
        for key in keys_of(frozenset([word])) & (own - other)
        if not keys_of(frozenset(by.split())).isdisjoint(other)
    }
    is_ban = "allow" not in other and all(word.denial for word in words if word.key == "allow")
    return found | {"allow"} if "allow" in own and is_ban else found  # "is forbidden" only says "never"


def _has_another_name(text: str, ours: list[Word], other: str, theirs: list[Word]) -> bool:
    """Andrea and Andreas have one stem."""
    first, second = (
        {w.key: folded(whole[w.start : w.end]) for w in words if w.capital and not w.family}
        for whole, words in ((text, ours), (other, theirs))
    )
    opening = {ours[0].key, theirs[0].key} & keys_of(_VERBS)  # "Likes" and "Prefers" are no names
    return any(first[key] != second[key] for key in (first.keys() & second.keys()) - opening)


def _has_another_shade(text: str, other: str) -> bool:
    def shades(whole: str, options: tuple[str, ...]) -> set[str]:
        english = set(re.findall("[a-z]+", whole))
        return {
            option
            for option in options
            if any(word in (english if word.isascii() else whole) for word in option.split())
        }

    found = ((shades(text, options), shades(other, options)) for options in _SHADES)
    is_hedged = shades(text, _HEDGES) != shades(other, _HEDGES)
    return is_hedged or any(first - second and second - first for first, second in found)


def _over(text: str, words: list[Word]) -> set[str]:
    """The verbs in the past tense: "lived in Porto" is not "lives in Porto", but "is based in Porto" is."""
    plain = folded(text)
    return {
        word.key
        for word in words
        if _PAST.fullmatch(plain, word.start, word.end)
        and not _BEING.search(plain, max(0, word.start - 30), word.start)
    }


def _signs(text: str) -> list[str]:
    """What is no word, but tells "A+" from "A-", one arrow from another, and vowels apart in some scripts."""
    signs = _SIGN.findall(unicodedata.normalize("NFKC", text))
    return [sign for sign in signs if sign[0] in "-/.!" or unicodedata.category(sign)[0] in "SM"]


def _parts(text: str, words: list[Word], left_out: set[str], one_sided: set[str]) -> list[list[_Part]]:
    """The affirmed words and the denied ones, each with what the small words around it say."""
    plain, end, role, phrase = folded(text), 0, "", 0
    placed: list[tuple[Word, str, int, str]] = []
    owners: set[int] = set()
    for word in words:
        if word.key in _CONJUNCTIONS:
            continue
        gap, end = _SMALL.findall(plain[end : word.start]), word.end
        joint = "and" if _CONJUNCTIONS.intersection(gap) else "stop" if _STOPS.intersection(gap) else ""
        if gap and gap != ["-"]:
            owners.update([phrase] if gap[0] in _POSSESSIVE else [])
            named = [_ROLES[small] for small in gap if small in _ROLES]
            goes_on = joint == "and" or gap == [","] or (gap[0] in _POSSESSIVE and role != "of")
            role, phrase = named[-1] if named else role if goes_on else "", phrase + 1
            owners.update([phrase] if role == "of" else [])
        placed.append((word, role, phrase, joint))
    sides: list[list[_Part]] = [[], []]
    seen: Counter[tuple[str, bool]] = Counter()
    for word, role, phrase, joint in placed:
        if word.key not in left_out and not (word.denial and word.key in one_sided):
            seen[word.key, bool(word.denial)] += 1
            part = _Part(word.key, seen[word.key, bool(word.denial)], role, phrase in owners, phrase, joint)
            sides[bool(word.denial)].append(part)
    return sides


def _same_roles(ours: list[_Part], theirs: list[_Part]) -> bool:
    if {part.id for part in ours} != {part.id for part in theirs}:
        return False
    holders: dict[str, tuple[set[str], set[str]]] = defaultdict(lambda: (set(), set()))
    for side, parts in enumerate((ours, theirs)):
        for part in parts:
            for role in filter(None, (part.role, "of" if part.owns else "")):
                holders[role][side].add(part.key)
    for role, (first, second) in holders.items():
        is_turned_round = role == "is" and first.isdisjoint(second)  # "A is B" says "B is A"
        if first - second and second - first and not is_turned_round:
            return False
    return _keeps_roles(ours, theirs) and _keeps_roles(theirs, ours)


def _keeps_roles(ours: list[_Part], theirs: list[_Part]) -> bool:
    """Whether each role that we give a word is the one that they give it, or can go unsaid."""
    places = {part.id: place for place, part in enumerate(theirs)}
    roles: dict[str, set[str]] = defaultdict(set)
    for part in theirs:
        roles[part.key].add(part.role)
    for own, part in enumerate(ours):
        place = places[part.id]
        opens_phrase = own == 0 or ours[own - 1].phrase != part.phrase
        if part.role in ("", "is", *roles[part.key]) or not opens_phrase:
            continue
        if (given := theirs[place].role) not in ("", "is"):
            if {part.role, given} not in _INTERCHANGEABLE:
                return False
        elif part.role in ("from", "than", "if", "because", "so"):
            return False
        elif part.role == "by":
            if own and place > places[ours[own - 1].id]:  # "is paid by Bob" is not "pays Bob"
                return False
        elif place == 0 and part.role != "of":  # their subject is not ours
            return False
    return True


def _same_order(ours: list[_Part], theirs: list[_Part], *, lists_may_move: bool) -> bool:
    moved = [place for place, part in enumerate(ours) if part.key != theirs[place].key]
    if not moved:
        return True
    start, end = moved[0], moved[-1] + 1
    if lists_may_move and (_same_items(ours, theirs, 0, len(ours)) or _same_items(ours, theirs, start, end)):
        return True
    if end - start > _MOST_MOVED or any(
        part.joint for parts in (ours, theirs) for part in parts[start + 1 : end]
    ):
        return False
    their_part = {part.id: (place, part) for place, part in enumerate(theirs)}
    return all(
        _may_cross(first, second) or _may_cross(their_part[first.id][1], their_part[second.id][1])
        for first, second in combinations(ours[start:end], 2)
        if their_part[first.id][0] > their_part[second.id][0]
    )


def _may_cross(first: _Part, second: _Part) -> bool:
    """A word with a role keeps it wherever it stands, unless the other has the same."""
    is_one_place = first.role == second.role == "in" and first.phrase != second.phrase  # the office in Lisbon
    return is_one_place or (first.role, first.owns) != (second.role, second.owns)


def _same_items(ours: list[_Part], theirs: list[_Part], start: int, end: int) -> bool:
    """Whether a stretch of both is one list, or the same clauses, in whatever order."""

    def items(parts: list[_Part]) -> list[list[str]] | None:
        found: list[list[str]] = []
        for place, part in enumerate(parts[start:end]):
            found += [[]] if part.joint or not place else []
            found[-1].append(part.key)
        joints = [part.joint for part in parts[start + 1 : end] if part.joint]
        # In "call Ada, Bob is away" the comma ends a clause, and the two names are no list.
        runs_on = end < len(parts) and not parts[end].joint and joints[-1:] != ["and"]
        return None if runs_on else sorted(found)

    return items(ours) is not None and items(ours) == items(theirs)
