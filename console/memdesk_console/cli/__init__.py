"""The `memdesk` command. A command parses, calls one method of `Desk` and prints."""

import sys

from memdesk_console import collector


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and {"-h", "--help"}.isdisjoint(arguments):
        # Before Typer loads: an agent waits for this, and would take a usage error's exit code 2 for a veto.
        from memdesk_console.connect import hook

        sys.exit(hook.main(arguments[1:]))

    collector.hold_back()
    from memdesk_console.cli.running import run

    run()
