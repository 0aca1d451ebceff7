"""Tokens for the server."""

from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import RenderableType

from memdesk_console.cli.common import Commands, Json, opened
from memdesk_console.cli.output import emit, show, table
from memdesk_store.core.display import counted, local_time
from memdesk_store.core.vocabulary import Access

if TYPE_CHECKING:
    from memdesk_store.memory.credentials import Token

commands = Commands("Open")
token = commands.group("token", "Who may use the server, and in which role.")

_RESTRICTIONS = "Bounds of an agent's token; each can be repeated"


@token.add("token create support-bot --role agent --project shop")
def create(
    name: Annotated[str, typer.Argument(help="The log names whoever uses the token by this.")],
    role: Annotated[Access, typer.Option(help="What it may do.")],
    expires: Annotated[str, typer.Option(metavar="TIME", help="A date, a span, or never.")] = "90d",
    agent: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Runs of this agent.", rich_help_panel=_RESTRICTIONS),
    ] = None,
    project: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="In this project.", rich_help_panel=_RESTRICTIONS)
    ] = None,
    subject: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="For this subject.", rich_help_panel=_RESTRICTIONS)
    ] = None,
    as_json: Json = False,
) -> None:
    """Create a token and print it, this once."""
    with opened() as desk:
        new = desk.create_token(
            name, role, agents=agent or (), projects=project or (), subjects=subject or (), expires_at=expires
        )
    emit(new, as_json, lambda new: new.token)
    if not as_json:
        show(f"Keep it safe: only its hash is stored. It expires {_expiry(new)}.", stderr=True)


@token.add("token list", name="list")
def list_(as_json: Json = False) -> None:
    """List tokens, without their secrets."""
    with opened() as desk:
        emit(desk.tokens(), as_json, _table)


@token.add("token revoke support-bot")
def revoke(name: Annotated[str, typer.Argument(help="Its name or id.")], as_json: Json = False) -> None:
    """Stop a token from working, at once."""
    with opened() as desk:
        emit(desk.revoke_token(name), as_json, lambda revoked: f"Revoked {revoked.name}.")


def _expiry(token: "Token") -> str:
    return local_time(token.expires_at) if token.expires_at else "never"


def _table(tokens: list["Token"]) -> RenderableType:
    def restrictions(token: "Token") -> str:
        named = [f"agent {name}" for name in token.agents] + [f"project {name}" for name in token.projects]
        return ", ".join(named + [counted(token.subjects, "subject")] * bool(token.subjects))

    rows = ([t.id, t.name, t.role, _expiry(t) if t.active else "ended", restrictions(t)] for t in tokens)
    return table(
        ["Id", "Name", "Role", "Expires", "Bounds"],
        rows,
        empty="There are no tokens.",
        squeeze=["Name", "Bounds"],
    )
