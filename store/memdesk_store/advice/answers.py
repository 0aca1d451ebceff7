"""Reading what a model answered, among whatever else it said."""

import json
import re
from contextlib import suppress

from pydantic_core import from_json

from memdesk_store.advice.client import Answer, ModelError

# Some chat templates open the thought themselves, so only its end is in the answer.
_THOUGHT = re.compile(r"\A.*(?:</think(?:ing)?>|<\|channel\|>final<\|message\|>)", re.DOTALL)
_UNENDED_THOUGHT = ("<think", "<|channel|>")
_DECORATION = re.compile(r"[*_`#]|<\|\w+\|>|\\boxed")
_QUOTED = re.compile(r'"[^"\n]*"|“[^”\n]*”')
_ONE_WORD = re.compile(r"\W*(yes|no)\W*", re.IGNORECASE)
_VERDICT = re.compile(
    r"(?:^|[.!?] |\b(?:answer|verdict|conclusion)(?: is:?|:) ?|\b(?:so|okay|therefore),? ) ?(yes|no)"
    r"(?= ?(?:[.,;:!(—–]|- |$)| (?:it|they|the|this)\b)",
    re.IGNORECASE | re.MULTILINE,
)
_JSON_START = re.compile(r"\{|\[\s*[{\]]")


def without_thought(answer: Answer) -> str:
    """Return an answer's text, less the reasoning that some endpoints leave in it."""
    text = answer.text.strip()
    text = text if text.startswith("{") else _THOUGHT.sub("", text).strip()  # JSON may quote any words
    return "" if text.startswith(_UNENDED_THOUGHT) else text


def says_yes(answer: Answer) -> bool:
    """Return the answer's verdict. Raises ModelError if it has none, or both.

    In a long answer, a Yes or No counts where it opens a sentence or is called the answer. One in quotation
    marks may be from the text that was read, and "no doubt" is none.
    """
    text = _DECORATION.sub("", without_thought(answer))
    if word := _ONE_WORD.fullmatch(text):
        return word[1].lower() == "yes"
    verdicts = {found.lower() for found in _VERDICT.findall(_QUOTED.sub("…", text))}
    if len(verdicts) != 1 or answer.is_cut_off:
        raise ModelError("nonsense", "The model answered neither Yes nor No.")
    return "yes" in verdicts


def entries(answer: Answer, name: str, *texts: str) -> list[dict[str, str]]:
    """Return the objects in the answer's list `name` that have these texts. Raises ModelError if none do.

    A model without a schema may give the bare list, and among other words.
    """
    text = without_thought(answer)
    start = _JSON_START.search(text)
    text = text[start.start() :] if start else ""
    try:
        listed = _list_in(json.JSONDecoder(strict=False).raw_decode(text)[0], name)
    except (ValueError, RecursionError):
        if not (answer.is_cut_off and (listed := _before_the_loop(text, name))):
            problem = "was cut off" if answer.is_cut_off else "is not JSON"
            raise ModelError("nonsense", f"The model's answer {problem}.") from None
    whole = [e for e in listed if isinstance(e, dict) and all(isinstance(e.get(t), str) for t in texts)]
    if listed and not whole:
        raise ModelError("nonsense", f"None of the model's {name} has a {' and a '.join(texts)}.")
    return whole


def _list_in(found: object, name: str) -> list[object]:
    listed = found.get(name) if isinstance(found, dict) else found
    if not isinstance(listed, list):
        raise ModelError("nonsense", f"The model's answer has no list of {name}.")
    return listed


def _before_the_loop(text: str, name: str) -> list[object]:
    """A small model may repeat itself until it is cut off. It had then said all that it was going to."""
    with suppress(ValueError, LookupError, ModelError):
        whole = _list_in(from_json(text, allow_partial=True), name)[:-1]
        if whole[-1] in whole[:-1]:
            return whole
    return []
