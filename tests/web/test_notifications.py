"""Setting channels up, and a server that sends to them."""

import os
import signal

import pytest

from memdesk_console.tui.pages.health import ChannelsPage, HealthPage
from memdesk_console.tui.query import Query
from tests.console.cli.harness import refusal, run, says
from tests.receiver import SECRET
from tests.support import propose, python


def test_an_admin_adds_tests_and_removes_a_channel(client, desk, receiver):
    assert "Nobody is notified" in client.open("/notifications").text
    page = client.submit("/notifications", {"name": "<b>team</b>", "url": receiver.url, "digest": "4h"})
    assert "<b>team</b> JSON" in page.text
    assert "was accepted" in client.fill(page.form("/test")).text
    assert len(receiver.messages()) == 1
    receiver.status = 404
    failed = client.fill(page.form("/test"))
    assert "Failing" in failed.text
    assert SECRET not in page.html + failed.html
    assert "Nobody is notified" in client.fill(page.form("/remove")).text


def test_a_failing_channel_shows_wherever_health_does(client, desk, receiver):
    says("channel", "add", "team", "-", typed=[receiver.url])
    receiver.status = 404
    assert "status 404" in refusal("channel", "test", "team")
    status = run("status")
    assert status.code == 3
    for shown in (status.out, says("channel", "list"), client.open("/").text):
        assert "status 404" in shown
    assert "1 thing needs attention" in HealthPage(desk).fetch(Query()).entries[0].row.plain
    assert "failing" in ChannelsPage(desk).fetch(Query()).entries[0].row.plain


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGTERM to handle.")
def test_a_server_sends_with_its_own_address_and_records_that_before_it_stops(desk, receiver):
    desk.add_channel("team", receiver.url)
    propose(desk, "Alice likes tea.")
    server = python("from memdesk_console.cli import main; main()", "serve", "--port", "0")
    try:
        address = server.stdout.readline().split()[-1].partition("/sign-in")[0]
        sent = receiver.accepted.get(timeout=60)
    finally:
        server.send_signal(signal.SIGTERM)
        printed = "".join(server.communicate())
    assert (sent["title"], sent["message"].split()[-1]) == (
        "Memdesk: proposals wait for review",
        f"{address}/inbox",
    )
    assert desk.channels()[0].sent_at
    assert SECRET not in printed
