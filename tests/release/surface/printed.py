"""What each command prints with `--json`, found by running them all on one small store."""

import shlex
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from memdesk import Desk
from memdesk_console.cli import output
from tests.console.cli.harness import as_json
from tests.receiver import receiving
from tests.release.surface.facts import fact
from tests.scripted_model import scripted_model
from tests.support import ALICE, BOB, propose, remember

# They need PostgreSQL, and print the result of the Desk's method.
_NOT_RUN = {"memdesk migrate", "memdesk rotate-key"}

# In an order in which each succeeds and has something to print.
_SCRIPT = """
inbox
inbox --by run
list
search tea
show {tea}
runs
runs {run}
why {output}
why-not {run} {tea}
impact {tea}
lineage {tea}
compare {run} {run}
snooze {jazz}
approve {jazz}
approve --subject {bob} --yes
pin {jazz}
confirm {jazz}
edit {jazz} --text Blues
rollback {jazz}
quarantine {jazz}
release {jazz}
expire {jazz}
undo
merge {tea} {jazz}
reject {rain}
promote {note}
reject --all --yes
scan
extract
consolidate
stale
sweep
status
policy apply policy.toml
propose Oolong --subject {alice}
policy show
policy try
policy revoke all
note Held
recall tea
recall tea --dry-run
expand {tea} --subject {alice}
output Done
import memory
sync
residue memory --subject {alice}
token create bot --role agent
token list
token revoke bot
channel add team {hook}
channel test team
channel list
channel remove team
subject alias {alice} customer-1
subject unalias {alice} customer-1
subject merge {alice} {bob} --dry-run
request open {bob}
request list
hold place --memory {rain} --reason Dispute
hold list
hold release {hold}
erase --subject {bob} --dry-run
erase --subject {bob} --yes
receipts
receipts {receipt}
log
checkpoint
pubkey
report
verify
verify --receipt receipt.json
verify --log log.jsonl
doctor
backup saved
restore saved
"""


def facts(types, commands):
    ran = {"memdesk export"}
    with TemporaryDirectory() as folder, chdir(folder), receiving() as receiver, scripted_model():
        ids = _furnish() | {"hook": receiver.url}
        yield from _fields("json memdesk export --subject", as_json("export", "--subject", ALICE))
        for line in _SCRIPT.strip().splitlines():
            with patch.object(output, "to_json", wraps=output.to_json) as to_json:
                shown = as_json(*shlex.split(line.format_map(ids)))
            result, name = to_json.call_args.args[0] if to_json.called else shown, f"json memdesk {line}"
            if isinstance(result, dict):
                yield from _fields(name, shown)
            else:
                yield fact(name, traits=[_type_of(types, result, line)])
            ran.add(max((path for path in commands if f"memdesk {line} ".startswith(f"{path} ")), key=len))
    take_json = {
        path for path, command in commands.items() if any("--json" in p.opts for p in command.params)
    }
    assert take_json - ran == _NOT_RUN, f"Add to the script in {__file__}: {take_json - ran - _NOT_RUN}"


def _furnish():
    with Desk() as desk:
        tea = remember(desk, "Alice likes tea.", confidence=0.1)
        remember(desk, "Alice may like chess.", confidence=0.1)
        with desk.run("ticket-2", subject=ALICE) as run:
            run.recall("tea")
            ids = {"run": run.id, "output": run.output("Some tea.").id, "note": run.note("Seat 4A").id}
        propose(desk, "Bob rides a bicycle.", BOB)
        receipt = desk.erase(memory=remember(desk, "The lobby is shut.", None, "ticket-3").id)
        Path("memory").mkdir()
        for name, text in {
            "memory/MEMORY.md": "- Alice may like chess.\n",
            "policy.toml": '[[rule]]\nname = "all"\naction = "approve"\ndespite = "any"\nsample = 0',
            "receipt.json": receipt.to_json(),
            "log.jsonl": "".join(desk.log_leaves()),
        }.items():
            Path(name).write_text(text, encoding="utf-8")
        return ids | {
            "alice": ALICE,
            "bob": BOB,
            "tea": tea.id,
            "jazz": propose(desk, "Alice likes jazz.").id,
            "rain": propose(desk, "It rained on Alice.").id,
            "receipt": receipt.id,
            "hold": desk.hold(subject=ALICE, reason="An audit").id,
        }


def _type_of(types, result, line):
    if isinstance(result, list):
        assert result, f"`{line}` printed an empty list, which has no type."
        return f"list[{_type_of(types, result[0], line)}]"
    return types.name(type(result))


def _fields(name, shown):
    """Of JSON that has no type of its own. The keys of a scope are data."""
    items = [item for item in (shown if isinstance(shown, list) else [shown]) if isinstance(item, dict)]
    for key in dict.fromkeys(key for item in items for key in item):
        yield (found := fact(name, key))
        values = [item[key] for item in items if key in item and key != "scope"]
        inner = [each for value in values for each in (value if isinstance(value, list) else [value])]
        yield from _fields(found.name, inner)
