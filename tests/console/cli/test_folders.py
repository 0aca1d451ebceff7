from tests.console.cli.harness import as_json, refusal, run, says
from tests.store.connectors.folders.places import by_file, memory_folder, shop


def test_from_an_import_to_a_clean_folder(desk, tmp_path):
    folder = memory_folder(tmp_path / "memory", pay="Read `src/billing.py`.", ship="Ship on Mondays.")
    (folder / "orphan.md").write_text("The port is 5544.")
    repo = shop(tmp_path / "shop").path
    assert "1 names something" in says("import", str(folder), "--repo", str(repo), "--project", "shop")
    status = run("status")
    assert (status.code, "orphan.md" in status.out, "1 outdated" in status.out) == (3, True, True)
    assert "renamed to src/payments.py" in says("status", "--folder", str(tmp_path))
    says("edit", by_file(desk)["pay"].ref, "--corrected")
    assert "Approved 2." in says("approve", "--folder", str(folder), "--yes")
    assert len(as_json("list", "--project", "shop", "--state", "active", "--since", "yesterday")) == 3
    assert "No memory folder was imported" in refusal("status", "--folder", str(repo))
    says("erase", "--project", "shop", "--yes")
    assert desk.list() == []
