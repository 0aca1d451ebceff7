"""Approved lessons and procedures as Markdown, for agents that read files."""

import re
from collections.abc import Iterator, Sequence

import yaml
from sqlmodel import col

from memdesk_store.core import inputs
from memdesk_store.core.display import counted, one_line, visible
from memdesk_store.core.errors import InputError, NotFoundError
from memdesk_store.core.ids import version_id
from memdesk_store.core.views import Memory
from memdesk_store.memory import filters, scopes, subjects
from memdesk_store.memory.mappers import memory_views
from memdesk_store.storage.db.tables import MemoryRow, RunRow, StepRow
from memdesk_store.storage.records import RunContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import Condition, ReadTransaction

_RUNS_SEARCHED = 200


def lessons(
    caller: Caller, *, skill: str | None = None, project: str | None = None, subject: str | None = None
) -> str:
    """Return, as Markdown, the long-term memories that a run of this project and subject could recall.

    It is a state file or, given the name of a `skill`, a SKILL.md of the procedures and lessons alone.
    """
    if skill is not None and not re.fullmatch(
        r"(?=.{1,64}\Z)[a-z0-9]+(-[a-z0-9]+)*", inputs.name(skill, "skill")
    ):
        raise InputError(
            "A skill is named by up to 64 lower-case letters, digits and hyphens, like release-steps."
        )
    inputs.optional_name(project, "project")
    with caller.deciding() as tx:
        user = None if subject is None else subjects.require(tx, subject)
        in_scope = col(MemoryRow.scope).in_(scopes.visible_to(tx, {"user": user, "project": project}))
        active: list[Condition] = [in_scope, MemoryRow.layer == "long_term", filters.in_state(tx, "active")]
        rows = tx.where(MemoryRow, *active, order=[MemoryRow.created_seq])
        found = memory_views(tx, [version_id(row.id, row.current) for row in rows])
        lines = list(_state(found, _last_run(tx, project, user)) if skill is None else _skill(skill, found))
        tx.log("export.store", detail={"as": "state" if skill is None else "skill"})
    return "\n".join(lines) + "\n"


def _state(found: list[Memory], last_run: str | None) -> Iterator[str]:
    yield "# State"
    yield from _section("Verified facts", [m for m in found if m.kind not in ("lesson", "procedure")])
    yield from _section("Lessons learned", [m for m in found if m.kind == "lesson"])
    yield from _section("Procedures", [m for m in found if m.kind == "procedure"])
    yield from ("", "## Last run", "", last_run or "None yet.")


def _skill(name: str, found: list[Memory]) -> Iterator[str]:
    procedures, learned = ([m for m in found if m.kind == kind] for kind in ("procedure", "lesson"))
    if not procedures and not learned:
        raise NotFoundError("No approved memory in this scope has the kind lesson or procedure.")
    topics = " ".join(one_line(memory.text or "", 100) for memory in (*procedures, *learned)[:5])
    about = {"name": name, "description": f"Reviewed procedures and lessons. They begin: {topics}"}
    yield from ("---", yaml.safe_dump(about, allow_unicode=True, sort_keys=False, width=2_000).strip(), "---")
    yield from ("", f"# {name}")
    yield from _section("Procedures", procedures) if procedures else ()
    yield from _section("Lessons learned", learned) if learned else ()


def _section(heading: str, memories: Sequence[Memory]) -> Iterator[str]:
    yield from ("", f"## {heading}", "")
    yield from [f"- {_item(memory.text or '')} ({memory.ref})" for memory in memories] or ["None yet."]


def _item(text: str) -> str:
    """Escape a text so that it stays within its bullet, and opens no heading, comment or tag."""
    escaped = re.sub(r"^(\s*)(#|```|~~~|---|===)", r"\1\\\2", visible(text).strip(), flags=re.MULTILINE)
    outside_code = re.sub(r"(`[^`\n]+`)|<(?=[!/?a-zA-Z])", lambda match: match[1] or "\\<", escaped)
    return outside_code.replace("\n", "\n  ")


def _last_run(tx: ReadTransaction, project: str | None, user: str | None) -> str | None:
    mine = [RunRow.tenant == tx.tenant, RunRow.subject == user]
    for run in tx.where(RunRow, *mine, order=[col(RunRow.started_at).desc()], limit=_RUNS_SEARCHED):
        content = tx.read(RunContent, run.id)
        if content is not None and content.project == project:
            # The run's output is left out: nobody has reviewed it, and an agent will read this file.
            label, agent = one_line(content.label or run.id), one_line(tx.actor(run.agent).name)
            steps = counted(tx.count(StepRow, StepRow.run == run.id), "step")
            return _item(f"Run {label} by {agent}, on {run.started_at:%Y-%m-%d %H:%M} UTC, with {steps}.")
    return None
