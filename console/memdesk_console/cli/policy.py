"""Reading, trying and changing the policy."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memdesk_console.cli.common import Commands, Json, Reason, opened, read_file
from memdesk_console.cli.memories import outcomes
from memdesk_console.cli.output import complain, emit, show
from memdesk_console.cli.progress import working
from memdesk_store.core.display import counted, local_time
from memdesk_store.core.errors import ConflictError

if TYPE_CHECKING:
    from memdesk_store.memory.policy.current import PolicyText

commands = Commands("Keep memory clean")
policy = commands.group("policy", "Rules for review and retention, in one TOML file.")

_FILE = "A policy in TOML."


@policy.add("policy show > policy.toml", name="show")
def show_(as_json: Json = False) -> None:
    """Print the policy in force."""
    with opened() as desk:
        current = desk.policy()
    emit(current, as_json, lambda current: current.text.removesuffix("\n"))
    if current.applied_by and current.applied_at and not as_json:
        when = local_time(current.applied_at)
        show(f"Applied by {current.applied_by.name} on {when}, as version {current.version}.", stderr=True)
    if current.other_rules and not as_json:
        show(f"Approvals by these rules are also live: {', '.join(current.other_rules)}.", stderr=True)


@policy.add("policy default > policy.toml")
def default() -> None:
    """Print the defaults, with every setting explained."""
    from memdesk_store.memory.policy.current import bundled

    print(bundled("default"), end="")


@policy.add("policy example > policy.toml")
def example() -> None:
    """Print a policy for a support team."""
    from memdesk_store.memory.policy.current import bundled

    print(bundled("example"), end="")


@policy.add("policy try policy.toml --since 30d", name="try")
def try_(
    file: Annotated[Path | None, typer.Argument(help=f"{_FILE} By default, the one in force.")] = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help="A date, or 30d ago.")] = None,
    as_json: Json = False,
) -> None:
    """Check a policy, and show what it would have done with past proposals."""
    from memdesk_console.render import health

    with opened() as desk, working("Trying it"):
        trial = desk.try_policy(read_file(file) if file else None, since=since)
    emit(trial, as_json, health.trial)


@policy.add('policy apply policy.toml --reason "Agreed at the weekly review"')
def apply(
    file: Annotated[Path, typer.Argument(help=_FILE)],
    replaces: Annotated[
        int | None,
        typer.Option(metavar="VERSION", min=0, help="Refuse if this version is no longer the one in force."),
    ] = None,
    reason: Reason = None,
    as_json: Json = False,
) -> None:
    """Put a policy in force for all later proposals."""
    text = read_file(file)
    with opened() as desk:
        before = desk.policy()
        try:
            applied = desk.apply_policy(
                text, reason=reason, replaces=before.version if replaces is None else replaces
            )
        except ConflictError as error:
            theirs = desk.policy()
            complain(f"{error} Take in its changes, or give --replaces {theirs.version}. Yours differs so:")
            _show_changes(theirs, text)
            raise typer.Exit(1) from None
    emit(
        applied,
        as_json,
        lambda applied: f"The policy is in force, with {counted(len(applied.rules), 'rule')}.",
    )
    # The file may have been copied before a colleague's change, which must not go unnoticed.
    if replaces is None and before.applied_by and before.applied_by != applied.applied_by:
        show(f"It replaced version {before.version}, which {before.applied_by.name} applied:", stderr=True)
        _show_changes(before, applied.text)


@policy.add("policy revoke routine")
def revoke(
    rule: Annotated[str, typer.Argument(help="A rule's name.")], reason: Reason = None, as_json: Json = False
) -> None:
    """Send all that a rule approved back to the inbox."""
    with opened() as desk:
        emit(desk.revoke_rule(rule, reason=reason), as_json, outcomes)
        if rule in desk.policy().rules:
            show(
                "The rule is still in force. Apply a policy without it to stop it approving more.",
                stderr=True,
            )


def _show_changes(old: "PolicyText", new: str) -> None:
    from memdesk_console.render.marks import difference
    from memdesk_store.text.line_diff import line_diff

    show(difference(line_diff(old.text, new)), stderr=True)
