"""The agent's tools, as the SDK's function tools."""

from collections.abc import Callable
from functools import partial
from inspect import Parameter
from typing import Annotated, Any, get_args, get_origin

import agents
from agents.tool_context import ToolContext

from memdesk._run import Run
from memdesk.openai_agents._recording import About, Conversation
from memdesk_store.connectors import agent_tools
from memdesk_store.connectors.agent_tools import Recalled, Recorded, Saved, Tool
from memdesk_store.core.display import to_json
from memdesk_store.core.errors import MemdeskError
from memdesk_store.memory import unnamed

_SUBJECT = "the trace's metadata `subject`"


def offered(current: Callable[[], Conversation]) -> list[agents.Tool]:
    return [
        agents.function_tool(_handler(tool, current), failure_error_function=_explain)
        for tool in agent_tools.TOOLS
    ]


def _handler(tool: Tool, current: Callable[[], Conversation]) -> Tool:
    async def handler(context: ToolContext[Any], **sent: Any) -> str:
        conversation, given = current(), {name: value for name, value in sent.items() if value is not None}
        told = await conversation.use(context.run_config, partial(_carry_out, tool, given))
        if tool is agent_tools.record_output:
            conversation.recorded_by_model.add(given["text"])
        return told

    arguments = list(map(_nullable, agent_tools.arguments(tool)))
    return agent_tools.described(handler, tool, ToolContext[Any], arguments, str)


def _nullable(argument: Parameter) -> Parameter:
    """Under a strict schema a model gives every argument, and null for one that it would leave out."""
    if argument.default is Parameter.empty:
        return argument
    hint = argument.annotation
    kind, *about = get_args(hint) if get_origin(hint) is Annotated else [hint]
    return argument.replace(annotation=Annotated[kind | None, *about] if about else kind | None, default=None)


def _carry_out(tool: Tool, given: dict[str, Any], about: About, run: Run) -> str:
    if tool is agent_tools.propose and not about.subject:
        unnamed.check_statement(given["text"], given.get("evidence"), given.get("kind"), where=_SUBJECT)
    match result := tool(run._call, run.id, **given):
        case Recalled(memories, notices):
            refs = [f"{memory.id}@{memory.version}" for memory in memories]
            block = refs and run.prompt(refs, index=given.get("index", False))
            return "\n".join([block or "Nothing is remembered about that.", *notices])
        case Saved() if tool is agent_tools.note:
            return f"Noted as {result.id}."
        case Saved() if tool is agent_tools.report:
            return f"Reported {result.id} as {given['verdict']}."
        case Saved(state="pending"):
            return f"Memory {result.id} waits for review."
        case Saved():
            return f"Memory {result.id} is {result.state}."
        case Recorded():
            return f"Recorded as {result.id}."
    return to_json(result, indent=None)


def _explain(context: agents.RunContextWrapper[Any], error: Exception) -> str:
    """Return Memdesk's errors to the model as the tool's result, and raise errors in the set-up."""
    if isinstance(error, agents.UserError):
        raise error
    return (
        str(error) if isinstance(error, MemdeskError) else agents.default_tool_error_function(context, error)
    )
