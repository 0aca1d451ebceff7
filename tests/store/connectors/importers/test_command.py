import json

from typer.testing import CliRunner

from memdesk_console.cli.app import application
from tests.store.connectors import samples
from tests.store.connectors.samples import write


def test_leftovers_and_remarks_are_printed_and_are_no_failure(tmp_path):
    export = write(tmp_path / "a.json", samples.OPENMEMORY)
    result = CliRunner().invoke(application(), ["import", str(export)])
    assert (result.exit_code, f"{export}: 2 (deleted)" in result.stdout) == (0, True)
    table = write(tmp_path / "a.csv", "text,colour\nTea,green\n")
    assert "'colour'" in CliRunner().invoke(application(), ["import", str(table)]).stdout


def test_a_bad_record_is_named_and_fails_the_command(tmp_path):
    path = write(tmp_path / "a.jsonl", '{"text": "Tea"}\n{broken\n')
    result = CliRunner().invoke(application(), ["import", str(path), "--json"])
    assert (result.exit_code, json.loads(result.stdout)["new"]) == (1, 1)
    assert f"{path}:2: " in result.stderr
