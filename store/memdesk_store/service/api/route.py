"""One route of the API. Its request and response are derived from its operation's signature."""

import dataclasses
import inspect
import pkgutil
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import EllipsisType, UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

from memdesk_store.core.vocabulary import Access

PAGE, LARGEST_PAGE = 100, 1_000
KEY = "idempotency_key"


class Field(NamedTuple):
    """One field of a request: a parameter of the operation, or a field of a dataclass parameter."""

    annotation: Any
    default: Any
    within: str | None = None  # the dataclass argument that it is a field of

    @property
    def required(self) -> bool:
        return self.default is inspect.Parameter.empty

    @property
    def is_object(self) -> bool:
        """Whether it is a JSON object, which an address has to carry as text."""
        return any(get_origin(option) is dict for option in get_args(self.annotation))


@dataclass(frozen=True)
class Paging:
    """How a list is paged: which argument takes the cursor, and how the last item gives the next cursor."""

    argument: str = "after"
    of: Callable[[Any], object] | None = lambda item: item.id  # None makes the cursor an offset

    def after(self, page: list[Any], cursor: object) -> str:
        """Return the cursor for the page that follows `page`, which was fetched with `cursor`."""
        return str(self.of(page[-1]) if self.of else int(str(cursor or 0)) + len(page))


@dataclass(frozen=True)
class Route:
    """An operation, with the HTTP method and path that serve it."""

    method: Literal["GET", "POST", "PUT"]
    path: str
    function: str  # "module:name" within the store. Named, so that a client loads only what it calls
    role: Access | None  # the lowest role allowed; only documentation, since the operation checks it
    summary: str
    paging: Paging | None = None
    spread: str | None = None  # a dataclass argument whose fields are sent at the request's top level
    named: str | None = None  # a result that is plain text is sent as an object with this field
    local: tuple[str, ...] = ()  # arguments that only a caller on the store's machine may give
    reads: bool = False  # a POST that changes nothing, and so can be repeated
    idempotent: bool = False  # a POST that changes nothing more the second time, with no key
    slow: bool = False

    @cached_property
    def operation(self) -> Callable[..., Any]:
        found: Callable[..., Any] = pkgutil.resolve_name(f"memdesk_store.{self.function}")
        return found

    @cached_property
    def name(self) -> str:
        """The route's identifier, made of its method and path."""
        return "_".join([self.method.lower(), *re.findall(r"[a-z]+", self.path)])

    @cached_property
    def in_path(self) -> list[str]:
        """The names of the arguments that are part of the path."""
        return re.findall(r"\{(\w+)\}", self.path)

    @cached_property
    def result(self) -> Any:
        return get_type_hints(self.operation)["return"]

    @property
    def streams(self) -> bool:
        return get_origin(self.result) is Iterator

    @property
    def repeatable(self) -> bool:
        """Whether a request may be sent again when its answer is lost. It keeps its idempotency key."""
        return self.method != "POST" or self.reads or self.idempotent or KEY in self.fields

    @cached_property
    def fields(self) -> dict[str, Field]:
        """The request's fields by name, without the caller and the `local` arguments."""
        hints = get_type_hints(self.operation)
        fields: dict[str, Field] = {}
        for parameter in list(self._signature.parameters.values())[1:]:
            name, hint = parameter.name, hints[parameter.name]
            if parameter.kind is parameter.VAR_KEYWORD:
                fields |= {n: Field(h, None) for n, h in get_type_hints(get_args(hint)[0]).items()}
            elif name == self.spread:
                inner = get_type_hints(hint)
                parameters = inspect.signature(hint).parameters.items()
                fields |= {n: Field(_without_ellipsis(inner[n]), p.default, name) for n, p in parameters}
            elif name not in self.local:
                fields[name] = Field(hint, parameter.default)
        return fields

    def flatten(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """Return a call's arguments by their names in the API, without those that are at their defaults.

        A `local` argument counts as given only if it is not empty.
        """
        flat: dict[str, Any] = {}
        for name, value in self._signature.bind(None, *args, **kwargs).arguments.items():
            if self._signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD:
                flat |= value
            elif name == self.spread and dataclasses.is_dataclass(value):
                flat |= vars(value)
            elif name != "caller":
                flat[name] = value
        defaults = {name: field.default for name, field in self.fields.items()}
        return {
            name: value
            for name, value in flat.items()
            if (value if name in self.local else name not in defaults or not _same(value, defaults[name]))
        }

    def arguments(self, flat: Mapping[str, Any]) -> dict[str, Any]:
        """Return the operation's keyword arguments for a request's fields: the reverse of `flatten`."""
        inner = {name: value for name, value in flat.items() if self.fields[name].within}
        outer = {name: value for name, value in flat.items() if name not in inner}
        return outer | {self.spread: self._spread_type(**inner)} if self.spread else outer

    @cached_property
    def _signature(self) -> inspect.Signature:
        return inspect.signature(self.operation)

    @cached_property
    def _spread_type(self) -> Any:
        return get_type_hints(self.operation)[str(self.spread)]


class Routes(Mapping[Callable[..., Any], Route]):
    """Routes by their operations. Looking one up loads no other operation."""

    def __init__(self, routes: Iterable[Route]) -> None:
        self._by_name = {f"memdesk_store.{route.function}": route for route in routes}

    def __getitem__(self, operation: Callable[..., Any]) -> Route:
        return self._by_name[f"{operation.__module__}:{operation.__name__}"]

    def __iter__(self) -> Iterator[Callable[..., Any]]:
        return (route.operation for route in self._by_name.values())

    def __len__(self) -> int:
        return len(self._by_name)


def _same(value: object, default: object) -> bool:
    return type(value) is type(default) and value == default


def _without_ellipsis(hint: Any) -> Any:
    """Drop `...` from a type. Python uses it for "not given", where JSON leaves the field out."""
    if isinstance(hint, UnionType) and EllipsisType in get_args(hint):
        return Union[tuple(option for option in get_args(hint) if option is not EllipsisType)]  # noqa: UP007
    return hint
