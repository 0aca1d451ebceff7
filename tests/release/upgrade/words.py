"""The fixed words in the API's results, for whichever release imports this."""

import dataclasses
from importlib import import_module
from typing import Literal, get_args, get_origin, get_type_hints


def in_results(module):
    """By route and field, each fixed word with the name of the class that has the field."""
    found = {}

    def visit(annotation, place, within):
        if get_origin(annotation) is Literal:
            found.setdefault(place, {}).update(dict.fromkeys(get_args(annotation), within[-1].__name__))
        elif dataclasses.is_dataclass(annotation) and annotation not in within:
            for name, inner in get_type_hints(annotation).items():
                visit(inner, f"{place}.{name}", [*within, annotation])
        else:
            for inner in get_args(annotation):
                visit(inner, place, within)

    for route in import_module(module).ROUTES.values():
        visit(route.result, f"{route.method} {route.path} ", [type(route)])
    return found
