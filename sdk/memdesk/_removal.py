"""A removal test. The replays run here, in the caller's process, whether the store is local or not."""

from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError
from memdesk_store.core.views import VersionRef
from memdesk_store.storage.transport import Transport
from memdesk_store.text import prompt
from memdesk_store.tracing import removal_tests
from memdesk_store.tracing.removal_tests import Material
from memdesk_store.tracing.replay.agents import Agent, Replay
from memdesk_store.tracing.replay.removal import MAX_CALLS, MIN_CALLS, examine, overlap
from memdesk_store.tracing.views import Removal, RemovalTest, Why


def run(call: Transport, why: Why, agent: Agent, calls: int) -> list[Removal]:
    """Run the test and store its result. Returns the removals that changed the answer, with the answers."""
    if not MIN_CALLS <= inputs.count(calls, "number of calls") <= MAX_CALLS:
        raise InputError(f"A test takes from {MIN_CALLS} to {MAX_CALLS:,} calls, not {calls:,}.")
    if not callable(agent):
        raise InputError("The test needs a function that takes a Replay and returns the answer.")
    material = call(removal_tests.material, why.output.id)
    refs = [VersionRef(memory.id, memory.version) for memory in material.memories]
    strongest = [memory.ref for memory in why.memories]
    likeliest = sorted(range(len(refs)), key=lambda n: strongest.index(refs[n].ref))

    outcome = examine(len(refs), lambda kept: _ask(agent, material, kept), calls, likeliest)
    changed = [
        Removal([refs[n] for n in found.removed], found.effect, found.answer) for found in outcome.findings
    ]
    settled = {*outcome.untested, *(n for found in outcome.findings for n in found.removed)}
    test = RemovalTest(
        calls=outcome.calls,
        budget=calls,
        complete=outcome.complete,
        noise=outcome.noise,
        reproduced=round(overlap(outcome.baseline, prompt.without_citations(material.output)), 4),
        changed=[Removal(removal.memories, removal.effect) for removal in changed],
        unchanged=[ref for n, ref in enumerate(refs) if n not in settled],
        untested=[refs[n] for n in outcome.untested],
    )
    call(removal_tests.keep, why.output.id, test)
    return changed


def _ask(agent: Agent, material: Material, kept: list[int]) -> str:
    memories = [material.memories[n] for n in kept]
    messages = [
        # A chat API takes a tool's result only as the answer to a call, which a trace does not keep.
        {"role": "user", "content": f"(tool) {said.text}"}
        if said.role == "tool"
        else {"role": said.role, "content": said.text}
        for said in material.messages
    ]
    block = prompt.block(prompt.PromptMemory(memory.id, memory.text, memory.note) for memory in memories)
    answer = agent(Replay(messages, [memory.text for memory in memories], block, material.model))
    inputs.text(answer, "replayed answer", inputs.MAX_STEP, may_be_blank=True)
    return prompt.without_citations(answer)  # an answer that only stops citing a memory has not changed
