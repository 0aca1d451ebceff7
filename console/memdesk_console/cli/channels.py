"""Channels for notifications."""

from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import RenderableType

from memdesk_console.cli.common import Commands, Json, opened, text_or_stdin
from memdesk_console.cli.output import complain, emit, show, table
from memdesk_console.cli.progress import working
from memdesk_store.core import labels
from memdesk_store.core.display import local_time

if TYPE_CHECKING:
    from memdesk_store.service.notifications.channels import Channel

commands = Commands("Open")
channel = commands.group("channel", "Where the server tells people that there is work.")

Name = Annotated[str, typer.Argument(help="Its name or id.")]


@channel.add("channel add reviewers jsons://hooks.example.com/memdesk --digest 4h")
def add(
    name: Annotated[str, typer.Argument(help="What lists and the log call it.")],
    url: Annotated[str, typer.Argument(help="An Apprise URL, or - to read it from standard input.")],
    digest: Annotated[
        str, typer.Option(metavar="TIME", help="How often it hears of the queue: a span, or never.")
    ] = "1d",
    as_json: Json = False,
) -> None:
    """Add a channel: Slack, Teams, mail, a webhook, or any other that Apprise knows."""
    with opened() as desk:
        added = desk.add_channel(name, text_or_stdin(url), digest=digest)
    emit(added, as_json, lambda added: f"Added {added.name} ({added.service}).")
    if not as_json:
        show(
            "It gets messages while `memdesk serve` runs. `memdesk channel test` sends one now.", stderr=True
        )


@channel.add("channel list", name="list")
def list_(as_json: Json = False) -> None:
    """List channels, without their URLs."""
    with opened() as desk:
        emit(desk.channels(), as_json, _table)


@channel.add("channel test reviewers", name="test")
def send_test(name: Name, as_json: Json = False) -> None:
    """Send a test message. Exits with 1 if it is not accepted."""
    with opened() as desk, working("Sending"):
        tested = desk.test_channel(name)
    if as_json or not tested.failure:
        emit(tested, as_json, lambda tested: f"{tested.name} accepted the test message.")
    if tested.failure:
        complain(f"The test did not reach {tested.name}. {tested.failure}")
        raise typer.Exit(1)


@channel.add("channel remove reviewers")
def remove(name: Name, as_json: Json = False) -> None:
    """Send no more to a channel."""
    with opened() as desk:
        emit(desk.remove_channel(name), as_json, lambda removed: f"Removed {removed.name}.")


def _table(channels: list["Channel"]) -> RenderableType:
    rows = (
        [c.id, c.name, c.service, c.digest, local_time(c.sent_at) if c.sent_at else "never", c.failure]
        for c in channels
    )
    headings = ["Id", "Name", "Service", "Digest", "Last sent", "Failure"]
    return table(headings, rows, empty=labels.NO_CHANNELS, squeeze=["Name"])
