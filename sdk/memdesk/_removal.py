"""A removal test. The replays run here, in the caller's process, whether the store is local or not."""

from __future__ import annotations

from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError
from memdesk_store.core.views import VersionRef
from memdesk_store.storage.transport import Transport
from memdesk_store.text import prompt
from memdesk_store.tracing import removal_tests, views
from memdesk_store.tracing.replay import agents, removal


def run(call: Transport, why: views.Why, agent: agents.Agent, calls: int) -> list[views.Removal]:
    """Run the test and store its result. Returns the removals that changed the answer, with the answers."""
    if not removal.MIN_CALLS <= inputs.count(calls, "number of calls") <= removal.MAX_CALLS:
        raise InputError(
            f"A test takes from {removal.MIN_CALLS} to {removal.MAX_CALLS:,} calls, not {calls:,}."
        )
    if not callable(agent):
        raise InputError("The test needs a function that takes a Replay and returns the answer.")
    material = call(removal_tests.material, why.output.id)
    refs = [VersionRef(memory.id, memory.version) for memory in material.memories]
    strongest = [memory.ref for memory in why.memories]
    likeliest = sorted(range(len(refs)), key=lambda n: strongest.index(refs[n].ref))

    outcome = removal.examine(len(refs), lambda kept: _ask(agent, material, kept), calls, likeliest)
    changed = [
        views.Removal([refs[n] for n in found.removed], found.effect, found.answer)
        for found in outcome.findings
    ]
    settled = {*outcome.untested, *(n for found in outcome.findings for n in found.removed)}
    test = views.RemovalTest(
        calls=outcome.calls,
        budget=calls,
        complete=outcome.complete,
        noise=outcome.noise,
        reproduced=round(removal.overlap(outcome.baseline, prompt.without_citations(material.output)), 4),
        changed=[views.Removal(each.memories, each.effect) for each in changed],
        unchanged=[ref for n, ref in enumerate(refs) if n not in settled],
        untested=[refs[n] for n in outcome.untested],
    )
    call(removal_tests.keep, why.output.id, test)
    return changed


def _ask(agent: agents.Agent, material: removal_tests.Material, kept: list[int]) -> str:
    memories = [material.memories[n] for n in kept]
    messages = [
        # A chat API takes a tool's result only as the answer to a call, which a trace does not keep.
        {"role": "user", "content": f"(tool) {said.text}"}
        if said.role == "tool"
        else {"role": said.role, "content": said.text}
        for said in material.messages
    ]
    block = prompt.block(prompt.PromptMemory(memory.id, memory.text, memory.note) for memory in memories)
    answer = agent(agents.Replay(messages, [memory.text for memory in memories], block, material.model))
    inputs.text(answer, "replayed answer", inputs.MAX_STEP, may_be_blank=True)
    return prompt.without_citations(answer)  # an answer that only stops citing a memory has not changed
