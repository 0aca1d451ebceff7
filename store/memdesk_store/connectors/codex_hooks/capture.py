"""Storing what a hook of Codex found, under the same rules as for Claude Code."""

from collections.abc import Sequence

from memdesk_store.connectors.claude_code_hooks.capture import Captured, check_size, store
from memdesk_store.connectors.codex_hooks.findings import Happening, Remembered, Thread
from memdesk_store.connectors.importers.codex.rollouts import AGENT
from memdesk_store.storage.store import Caller


def capture_codex(
    caller: Caller,
    source: str,
    *,
    subject: str | None = None,
    project: str | None = None,
    memories: Sequence[Remembered] = (),
    steps: Sequence[Happening] = (),
    threads: Sequence[Thread] = (),
    just_written: bool = False,
) -> Captured:
    """Store what a hook found in a folder or a rollout. Sending it again changes nothing.

    `just_written` says that the agent was seen to write these memories, so the policy's rules decide on them.
    For each of `threads`, the answer says how far its rollout is stored.
    """
    check_size(caller, memories, steps, threads)
    found = [memory.record() for memory in memories], [step.record() for step in steps]
    runs = [thread.run() for thread in threads]
    return store(caller, AGENT, source, subject, project, *found, runs, just_written=just_written)
