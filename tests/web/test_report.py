from tests.support import remember
from tests.web.client import Client


def test_an_auditor_downloads_a_report_and_checks_it(caller, desk):
    remember(desk, "Owns a kayak")
    client = Client(caller.read_only()).sign_in()
    assert "/report" in client.open("/log").links
    signed = client.get("/report/download", params={"since": "", "until": "today"})
    assert signed.headers["content-disposition"].startswith("attachment")
    assert "Genuine." in client.upload("/report/check", "report.html", signed.content).text
    forged = signed.content.replace(b"<td>1</td>", b"<td>9</td>")
    assert "does not check out" in client.upload("/report/check", "report.html", forged).text


def test_a_bad_date_keeps_the_form(client):
    page = client.open("/report/download", since="soon", until="2031-01-31")
    assert (page.status, "is not a time" in page.text, 'value="2031-01-31"' in page.html) == (400, True, True)
