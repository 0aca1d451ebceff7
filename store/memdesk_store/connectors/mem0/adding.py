"""mem0's `add`: messages become proposals, word for word or by way of the model."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from memdesk_store.advice import client, remembering, skipping, transcript
from memdesk_store.advice.messages import Said, is_item, said_in
from memdesk_store.connectors.mem0 import arguments, conversations, items
from memdesk_store.connectors.mem0.arguments import Ids
from memdesk_store.connectors.mem0.items import Shape
from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError
from memdesk_store.core.vocabulary import EVIDENCE_SOURCES, EvidenceSource, StepKind
from memdesk_store.memory import propose, runs, scopes, sealed, versions
from memdesk_store.memory.scope_texts import gives_way
from memdesk_store.storage.db.tables import EventRow, MemoryRow, RunRow, VersionRow
from memdesk_store.storage.idempotency import IdempotencyKey, key_of_part
from memdesk_store.storage.records import MemoryContent, StepContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.together import Together
from memdesk_store.storage.transaction import ReadTransaction

WAIT_SECONDS = 20  # for the model; less than a remote Desk waits for its answer

_OPTED_OUT = "This user is set to 'do not remember', so nothing was saved."
_LATER = "The messages are kept, and the model will read the rest of them later."
_NOT_APPLIED = "What was already known did not get this call's {}. Use update to change a memory."


class _Verbatim(NamedTuple):
    text: str
    role: str
    name: str | None
    source: EvidenceSource | None


def add(
    caller: Caller,
    ids: Ids,
    messages: Sequence[Mapping[str, Any]],
    *,
    metadata: dict[str, Any] | None = None,
    expiration_date: str | None = None,
    infer: bool = True,
    idempotency_key: str | None = None,
) -> Shape:
    """Record the messages, and propose what the model finds in them or, without `infer`, each as it is."""
    caller.require("agent")
    ids, said = ids.checked(), [each for each in said_in(messages) if each.role != "system"]
    own = arguments.own_metadata(metadata, ids.given())
    in_metadata = own.pop("expiration_date", None)
    tags = {name: value for name, value in ids.given().items() if name != "user_id"}
    if day := arguments.last_day(in_metadata if expiration_date is None else expiration_date):
        tags["expiration_date"] = day
    if not infer:
        return _add_verbatim(caller, ids, messages, said, own, tags, idempotency_key)
    _check_model()
    with conversations.joining(caller, ids) as (together, run):
        if not run.recorded:
            return {"results": [], "message": _OPTED_OUT}
        is_all_history = False
        if not IdempotencyKey.of(together.tx, idempotency_key).event(together.tx):
            new = conversations.news(together, run, said)
            if not new and remembering.is_one_statement(said):
                new = said  # it is said again, perhaps because its memory was deleted
            is_all_history = bool(said) and not new
            _record(together, run, new, StepContent(metadata=own or None, tags=tags))
        run_id, position = remembering.keep(together, run.id, [], idempotency_key)
    made = remembering.have_read(caller, run_id, position, WAIT_SECONDS)
    with caller.store.reading(caller.tenant) as tx:
        readable = (tx.get(VersionRow, each.ref) for each in made if tx.is_readable(each.ref))
        texts = {each.text for each in said}  # other calls may be adding to the same run
        results = [_result(tx, version) for version in readable if _quoted(tx, version) in texts]
        has_repeats = is_all_history or _found_known(tx, run_id, position)
    skipped = [made.problem] if made.problem == skipping.notice(run_id) else []
    notes = skipped if made.finished else [made.problem, _LATER]
    if has_repeats and (
        unused := [name for name, value in (("metadata", own), ("expiration_date", day)) if value]
    ):
        notes.append(_NOT_APPLIED.format(" and ".join(unused)))
    return {"results": results, **({"message": " ".join(filter(None, notes))} if notes else {})}


@gives_way
def _add_verbatim(
    caller: Caller,
    ids: Ids,
    messages: Sequence[Mapping[str, Any]],
    said: list[Said],
    metadata: dict[str, Any],
    tags: dict[str, str],
    idempotency_key: str | None,
) -> Shape:
    with conversations.joining(caller, ids) as (together, run):
        if not run.recorded:
            return {"results": [], "message": _OPTED_OUT}
        if any(each.role == "assistant" for each in said):
            new = conversations.news(together, run, said, verbatim=True)
            _record(together, run, new, StepContent(verbatim=True))
        return {
            "results": [
                _propose(together, run, each, metadata, tags, key_of_part(idempotency_key, number))
                for number, each in enumerate(_verbatim(messages, said))
            ]
        }


def _found_known(tx: ReadTransaction, run: str, position: int) -> bool:
    """Return whether, after an event, the model found a fact in a run that a memory already holds."""
    later = EventRow.run == run, EventRow.seq > position, EventRow.action == "run.extracted"
    dropped = (json.loads(event.detail or "{}")["dropped"] for event in tx.where(EventRow, *later))
    return any(reasons.keys() & {"known", "recalled"} for reasons in dropped)


def _check_model() -> None:
    try:
        client.configured()
    except InputError as error:
        raise InputError(
            f"infer=True needs a model, so nothing was saved. {error} Or pass infer=False."
        ) from None


def _record(caller: Together, run: RunRow, new: list[Said], filed: StepContent) -> None:
    """The assistant's messages are outputs, which `why` explains."""
    tx = caller.tx
    if any(each.role == "assistant" for each in new):
        conversations.carry_over(caller, run)
    for role, text, tool in new:
        kind: StepKind = "output" if role == "assistant" else "tool_call" if tool else "message"
        content = replace(filed, text=text, name=None if role == "assistant" else tool or role)
        runs.log_step(tx, run, runs.add_step(tx, run, kind, content))


def _quoted(tx: ReadTransaction, version: VersionRow) -> str | None:
    """Return the message in which the model found a version."""
    own = EventRow.memory == version.memory, EventRow.version == version.number
    [proposed] = tx.where(EventRow, *own, order=[EventRow.seq], limit=1)
    return sealed.step(tx, json.loads(proposed.detail or "{}")["quotes"]).text


def _verbatim(messages: Sequence[Mapping[str, Any]], said: list[Said]) -> Iterator[_Verbatim]:
    """mem0 makes no memory of a system message, nor of one that has only tool calls or pictures."""
    tools = {"".join(each.text.split()): each.tool for each in said if each.tool}
    for message in (each for each in messages if not is_item(each)):
        content, role = message.get("content"), str(message.get("role") or message["type"])
        if isinstance(content, list):
            texts = (part.get("text") if isinstance(part, Mapping) else part for part in content)
            content = " ".join(text for text in texts if isinstance(text, str)) or None
        if content is not None and role not in ("system", "developer"):
            name = inputs.optional_name(message.get("name") or None, "message's name")
            source = next((source for source in EVIDENCE_SOURCES if source == role), None)
            tool = tools.get("".join(content.split()))
            yield _Verbatim(content, role, name, transcript.source_of(tool) if tool else source)


def _propose(
    caller: Together,
    run: RunRow,
    message: _Verbatim,
    metadata: dict[str, Any],
    tags: dict[str, str],
    key: str | None,
) -> Shape:
    tx = caller.tx
    new = propose.NewMemory(
        message.text,
        evidence_from=message.source,
        metadata=metadata or None,
        scope=scopes.for_tags(runs.labels(tx, run), tags),
    )
    details = tags | {"role": message.role} | ({"actor_id": message.name} if message.name else {})
    version = propose.write(tx, run, new, "long_term", key, replace(new.content(), details=details))
    return _result(tx, version) | {"actor_id": message.name, "role": message.role}


def _result(tx: ReadTransaction, version: VersionRow) -> Shape:
    """`state` is there only for a proposal that was not approved at once."""
    memory = tx.get(MemoryRow, version.memory)
    return {
        "id": items.id_of(tx, memory),
        "memory": tx.require(MemoryContent, version.id).text,
        "event": "ADD" if version.number == 1 else "UPDATE",
        **({} if version.decision == "approved" else {"state": versions.state_of(tx, memory, version)}),
    }
