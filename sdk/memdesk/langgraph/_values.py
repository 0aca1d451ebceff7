"""Values and filters as plain JSON. Checking here makes a server and a local store refuse the same ones."""

import json
import sys
from collections.abc import Mapping
from typing import Any

import orjson
from pydantic_core import to_jsonable_python

from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError

# JSON has no infinity. The largest number compares alike, and a filter reads "NaN" as a number.
_IN_FILTERS = {"Infinity": sys.float_info.max, "-Infinity": -sys.float_info.max, "NaN": "NaN"}


def of_put(value: object) -> Any:
    """As SqliteStore keeps it: a time or a UUID becomes text, and a number that is not finite null."""
    return _plain(value, "value", {})


def of_filter(where: object) -> Any:
    return _plain(where, "filter", _IN_FILTERS)


def _plain(value: object, what: str, not_finite: Mapping[str, object]) -> Any:
    if not inputs.nests_deeper(value, widest=inputs.MAX_MEMORY):  # which `json_text` refuses
        try:
            value = json.loads(json.dumps(value, default=_spelled), parse_constant=not_finite.get)
        except (TypeError, ValueError) as error:
            raise InputError(f"The {what} cannot be stored as JSON: {error}.") from None
    inputs.json_text(value, what)
    return value


def _spelled(value: object) -> Any:
    return orjson.loads(orjson.dumps(value, default=to_jsonable_python))
