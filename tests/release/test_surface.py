"""What one release made public, every later one keeps. surface.txt is the record."""

import inspect

import pytest

import memdesk
from tests.release.surface.facts import broken, read, unrecorded
from tests.release.surface.record import RECORD, append
from tests.release.surface.shapes import Types
from tests.release.surface.survey import public_modules, survey


def test_the_recorded_surface_is_kept_and_nothing_else_is_public():
    recorded, facts = read(RECORD.read_text(encoding="utf-8")), survey()
    breaks, new = broken(recorded, facts), list(map(str, unrecorded(recorded, facts)))
    assert not breaks, "\n".join(["These changes would break a user:", *breaks])
    advice = "If these are to be public for good, run `python -m tests.release.surface.record`:"
    assert not new, "\n".join([advice, *new])


def test_the_package_has_no_other_name_without_an_underscore():
    modules = {module.__name__.removeprefix("memdesk.") for module in public_modules()[1:]}
    assert {name for name in dir(memdesk) if not name.startswith("_")} == {*memdesk.__all__, *modules}
    for module in public_modules()[1:]:
        own = {name for name, value in vars(module).items() if inspect.getmodule(value) is module}
        assert {name for name in own if not name.startswith("_")} <= set(module.__all__)


def facts_of(signature):
    names = {}
    exec(f"from typing import Literal\ndef find{signature}: ...", names)
    return list(Types().function("find", names["find"]))


FIRST = "(a: str, b: int = 5, *, c: Literal['x', 'y'] = 'x') -> str"


@pytest.fixture
def record(tmp_path):
    (file := tmp_path / "record.txt").touch()
    append(file, facts_of(FIRST))
    return file


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (" b: int = 5,", "", "find > b is gone"),
        ("a: str", "z: str", "find > a is gone"),
        ("*,", "*, d: int,", "find > d is new and required"),
        ("b: int = 5", "b: int", "find > b has lost default 5; optional"),
        ("b: int = 5", "b: int = 6", "find > b has lost default 5"),
        ("b: int", "d: int = 0, b: int", "find > b has lost position 2"),
        ("b: int = 5, *", "*, b: int = 5", "find > b has lost position 2"),
        (", 'y'", "", 'find > c has lost "y"'),
        ("-> str", "-> str | None", r"find > \(result\) has lost str"),
    ],
)
def test_a_change_that_breaks_a_user_is_named_and_cannot_be_recorded(record, old, new, complaint):
    before = record.read_text()
    with pytest.raises(SystemExit, match=complaint):
        append(record, facts_of(FIRST.replace(old, new)))
    assert record.read_text() == before


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("*,", "*, d: int = 1,", "find > d: optional; default 1; int"),
        ("a: str", "a: str = ''", "find > a: optional"),
        ("a: str", "a: str | bytes", "find > a: bytes"),
        ("'y'", "'y', 'z'", 'find > c: "z"'),
    ],
)
def test_an_addition_is_appended_once_and_must_then_be_kept(record, old, new, line):
    before, facts = record.read_text(), facts_of(FIRST.replace(old, new))
    assert (len(append(record, facts)), append(record, facts)) == (1, [])
    assert record.read_text() == f"{before}{line}\n"
    assert broken(read(record.read_text()), facts_of(FIRST))
