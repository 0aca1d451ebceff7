"""Calling a chat model through its maker's client: any OpenAI-compatible endpoint, or Anthropic."""

import logging
import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, TypeVar
from urllib.parse import urlsplit

from memdesk_store.core.display import one_line
from memdesk_store.core.errors import InputError
from memdesk_store.core.vocabulary import ModelFailure

NAME, URL, KEY = "MEMDESK_MODEL", "MEMDESK_MODEL_URL", "MEMDESK_MODEL_KEY"
NOT_SET = (
    f"No model is set. Set {NAME} to its name and {URL} to its address, such as http://localhost:11434/v1, "
    f"and {KEY} if it needs a key."
)
TIMEOUT_SECONDS, RETRIES = 300, 2

_HOSTED = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}
_ALTERNATIVES = 10  # for the first token of an answer
_MOST_ANTHROPIC_TOKENS = 8_192  # its API needs a limit

Message = dict[str, str]
_Result = TypeVar("_Result")


class ModelError(InputError):
    """A call failed. The message may quote the endpoint's, so only `failure` may be stored or logged."""

    def __init__(self, failure: ModelFailure, message: str) -> None:
        super().__init__(message)
        self.failure = failure


class ForbiddenError(ModelError):
    """A 403, which may be about the key, about one of a request's options, or about its text."""


class CutOffError(ModelError):
    """The answer did not fit, though the request set it no limit."""


@dataclass(frozen=True)
class Request:
    """The messages, and how they are best answered."""

    messages: Sequence[Message]
    most_tokens: int | None = None  # with it, the model is also asked not to vary
    schema: Mapping[str, object] | None = None  # of the JSON that is wanted
    wants_odds: bool = False

    def forms(self) -> list["Request"]:
        """Return the request, then one with a schema again without its limit, then the bare messages."""
        unlimited = [replace(self, most_tokens=None)] if self.schema else []
        return [self, *unlimited, Request(self.messages)]


@dataclass(frozen=True)
class Answer:
    """What a model said, and what that cost."""

    text: str
    is_cut_off: bool
    odds: dict[str, float]  # the chance of each word as its first, in lower case, if the endpoint tells
    input_tokens: int
    output_tokens: int


@dataclass(eq=False)
class Model:
    """One model at one address. It is safe to share between threads."""

    name: str
    url: str
    key: str = field(repr=False)
    key_variable: str = KEY
    is_anthropic: bool = False
    _forms: dict[bool, int] = field(
        default_factory=dict
    )  # which works, for requests with a schema and without

    @property
    def label(self) -> str:
        """How the log and receipts name it."""
        return f"{self.name} at {urlsplit(self.url).netloc}"

    def ask(self, request: Request) -> Answer:
        """Return the model's answer. The client retries what may pass, such as a 429. Raises ModelError."""
        with self._errors():
            return self._from_anthropic(request) if self.is_anthropic else self._from_openai(request)

    def consult(
        self,
        request: Request,
        read: Callable[[Answer], _Result],
        ask: Callable[[Request], Answer] | None = None,
    ) -> _Result:
        """Return what `read` makes of the answer. While that is refused or unusable, ask more plainly.

        Models refuse options, spend a short limit on thought, or open with other words than were asked for.
        Later requests begin with the first form that ever worked, so one odd text changes nothing for the
        rest.
        """
        forms = request.forms()
        number = self._forms.get(bool(request.schema), 0)
        while True:
            answer = None
            try:
                answer = (ask or self.ask)(forms[number])
                result = read(answer)
            except ModelError as error:
                if answer and answer.is_cut_off and not forms[number].most_tokens:
                    raise CutOffError("nonsense", "The model's answer was cut off.") from None
                may_help = error.failure in ("rejected", "nonsense") or isinstance(error, ForbiddenError)
                if not may_help or (number := number + 1) == len(forms):
                    raise
            else:
                self._forms.setdefault(bool(request.schema), number)
                return result

    def _from_openai(self, request: Request) -> Answer:
        options: dict[str, object] = {}
        if request.most_tokens:
            options |= {"max_tokens": request.most_tokens, "temperature": 0}
        if request.wants_odds:
            options |= {"logprobs": True, "top_logprobs": _ALTERNATIVES}
        if request.schema:
            schema = {"name": "answer", "strict": True, "schema": request.schema}
            options["response_format"] = {"type": "json_schema", "json_schema": schema}
        # The client would add these from the environment, where they are meant for OpenAI's own address.
        unwanted = ["OpenAI-Organization", "OpenAI-Project", *([] if self.key else ["Authorization"])]
        reply = self._client.chat.completions.with_raw_response.create(
            model=self.name,
            messages=request.messages,
            extra_headers=dict.fromkeys(unwanted, self._library.Omit()),
            **options,
        ).http_response.json()
        choice, usage = reply["choices"][0], reply.get("usage") or {}
        odds: dict[str, float] = defaultdict(float)
        for first in ((choice.get("logprobs") or {}).get("content") or [])[:1]:
            for each in first.get("top_logprobs") or []:
                odds[each["token"].strip().lower()] += math.exp(min(each["logprob"], 0))
        return Answer(
            _text_of(choice["message"].get("content") or choice["message"].get("refusal") or ""),
            choice.get("finish_reason") == "length",
            dict(odds),
            _count(usage.get("prompt_tokens")),
            _count(usage.get("completion_tokens")),
        )

    def _from_anthropic(self, request: Request) -> Answer:
        options: dict[str, object] = {}
        if system := "\n\n".join(each["content"] for each in request.messages if each["role"] == "system"):
            options["system"] = system
        if request.schema:
            options["output_config"] = {"format": {"type": "json_schema", "schema": request.schema}}
        reply = self._client.messages.with_raw_response.create(
            model=self.name,
            messages=[each for each in request.messages if each["role"] != "system"],
            max_tokens=request.most_tokens or _MOST_ANTHROPIC_TOKENS,
            **options,
        ).json()
        usage = reply.get("usage") or {}
        return Answer(
            _text_of(reply["content"]),
            reply.get("stop_reason") == "max_tokens",
            {},
            _count(usage.get("input_tokens")),
            _count(usage.get("output_tokens")),
        )

    @cached_property
    def _library(self) -> Any:
        """Imported at the first call, since either takes longer to load than all of Memdesk."""
        if not self.is_anthropic:
            import openai

            return openai
        try:
            import anthropic
        except ImportError:
            advice = "Anthropic's models need an extra: pip install 'memdesk[anthropic]'"
            raise ModelError("refused", advice) from None
        logging.getLogger("anthropic._base_client").addFilter(_is_not_ours)
        return anthropic

    @cached_property
    def _client(self) -> Any:
        is_here = urlsplit(self.url).hostname in ("localhost", "127.0.0.1", "::1")
        return (self._library.Anthropic if self.is_anthropic else self._library.OpenAI)(
            base_url=self.url,
            api_key=self.key or "none",  # without one, it would send the key of the application around us
            timeout=self._library.Timeout(TIMEOUT_SECONDS, connect=10),
            max_retries=RETRIES,
            # The text and the key go to the address that was given, and to no other.
            http_client=self._library.DefaultHttpxClient(follow_redirects=False, trust_env=not is_here),
        )

    @contextmanager
    def _errors(self) -> Iterator[None]:
        library, calling = self._library, _calling.set(True)
        try:
            yield
        except library.APITimeoutError:
            raise ModelError("slow", f"{self.url} gave no answer in time.") from None
        except library.APIConnectionError as error:
            cause = str(error.__cause__ or error).rstrip(".")
            raise ModelError("unreachable", f"Cannot reach {self.url}: {cause}.") from None
        except library.APIStatusError as error:
            raise self._refusal(error.status_code, error.body) from None
        except (library.APIError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise ModelError("nonsense", f"{self.url} did not answer with a chat completion.") from None
        finally:
            _calling.reset(calling)

    def _refusal(self, status: int, body: object) -> ModelError:
        while isinstance(body, dict):
            body = body.get("error") or body.get("message") or body.get("detail")
        said = str(body or "").replace(self.key, "[key]") if self.key else str(body or "")
        message = f"{self.url} answered {status}" + (f": {one_line(said, 300).rstrip('.')}." if said else ".")
        if status in (401, 403):
            kind = ForbiddenError if status == 403 else ModelError
            return kind("refused", f"{message} Set {self.key_variable} to its key.")
        if status in (400, 413, 422):
            return ModelError("rejected", message)
        return ModelError("busy" if status in (408, 429) or status >= 500 else "refused", message)


def is_set() -> bool:
    """Return whether this process's environment names a model."""
    return bool(os.environ.get(NAME, "").strip())


def configured() -> Model:
    """Return the model that the environment names. If there is none, InputError says what to set."""
    if not is_set():
        raise InputError(NOT_SET)
    name, url = os.environ[NAME].strip(), os.environ.get(URL, "").strip()
    maker, _, rest = name.partition(":")
    if maker in _HOSTED and rest:
        name, url = rest, url or _HOSTED[maker]
    elif not url and not name.startswith("claude-"):  # a guess could send text where nobody meant it to go
        raise InputError(f"Set {URL} to the address of {name}, such as http://localhost:11434/v1.")
    return at(url or _HOSTED["anthropic"], name, KEY, is_anthropic=maker == "anthropic")


def at(url: str, name: str, key_variable: str, *, is_anthropic: bool = False) -> Model:
    """Return the model `name` at a base address, with the key that a variable holds."""
    try:
        parts = urlsplit(url)
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_usable = False
    if not (is_usable and url.isprintable()):
        raise InputError(f"The endpoint must be an http or https address, not {url!r}.")
    if parts.username or parts.password:
        raise InputError(f"Give the endpoint's key in {key_variable}, not in its address.")
    key = os.environ.get(key_variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{key_variable} holds characters that no key has.")
    is_anthropic = is_anthropic or parts.hostname == urlsplit(_HOSTED["anthropic"]).hostname
    base = parts.path.rstrip("/").removesuffix("/messages" if is_anthropic else "/chat/completions")
    base = base.removesuffix("/v1") if is_anthropic else base
    return _model(name, parts._replace(path=base).geturl(), key, key_variable, is_anthropic, os.getpid())


@lru_cache(maxsize=8)
def _model(name: str, url: str, key: str, key_variable: str, is_anthropic: bool, process: int) -> Model:
    """One for each setting, to keep its connections, which a forked child may not share."""
    return Model(name, url, key, key_variable, is_anthropic)


def _text_of(content: Any) -> str:
    """Content is a string, or a list of parts of which some are text."""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if part.get("type", "text") in ("text", "output_text"))


def _count(tokens: object) -> int:
    return tokens if isinstance(tokens, int) and 0 <= tokens < 2**31 else 0


_calling = ContextVar("calling", default=False)


def _is_not_ours(record: logging.LogRecord) -> bool:
    """At the level DEBUG, Anthropic's client logs each request's body."""
    return not _calling.get()
