from tests.console.cli.harness import as_json, refusal, says
from tests.support import remember


def test_an_auditor_makes_a_report_through_a_server_and_checks_it_with_no_store(
    desk, server, tmp_path, monkeypatch
):
    remember(desk, "Owns a kayak")
    report, key = tmp_path / "report.html", tmp_path / "memdesk.pub"
    monkeypatch.setenv("MEMDESK_HOME", str(tmp_path / "nothing"))
    monkeypatch.setenv("MEMDESK_URL", server.url)
    monkeypatch.setenv("MEMDESK_TOKEN", server.token("auditor"))
    key.write_text(says("pubkey"))
    says("report", report, "--since", "7d", "--until", "today")
    piped = says("report")
    monkeypatch.delenv("MEMDESK_URL")

    checked = as_json("verify", "--report", report, "--key", key)
    assert checked["report"]["reviewers"][0]["approved"] == 1
    assert checked["fingerprint"] in report.read_text()
    report.write_text(piped, encoding="utf-16", newline="\r\n")  # as PowerShell's > saves it
    assert "is genuine" in says("verify", "--report", report, "--key", key)
    report.write_text(piped.replace("<td>1</td>", "<td>9</td>"))
    assert "does not match" in refusal("verify", "--report", report, "--key", key)
    assert not (tmp_path / "nothing").exists()
