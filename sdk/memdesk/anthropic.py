"""A backend for Anthropic's memory tool. Needs `pip install 'memdesk[anthropic]'`."""

import asyncio
import json
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from memdesk._async import AsyncRun
from memdesk._integrations import field, needing, text_of, tool_text
from memdesk._memory_files import MemoryFiles
from memdesk._run import Run
from memdesk._workers import Workers
from memdesk_store.connectors.entries.visibility import EntryLayer
from memdesk_store.core.errors import MemdeskError

with needing("anthropic"):
    from anthropic.lib.tools import ToolError
    from anthropic.tools.memory import BetaAbstractMemoryTool, BetaAsyncAbstractMemoryTool
    from anthropic.types import beta

__all__ = ["AsyncMemdeskMemoryTool", "MemdeskMemoryTool"]

_Result = TypeVar("_Result")

_COMMAND: TypeAdapter[beta.BetaMemoryTool20250818Command] = TypeAdapter(beta.BetaMemoryTool20250818Command)


class MemdeskMemoryTool(BetaAbstractMemoryTool):
    """Keeps each file as a memory of the run's subject and project. Long-term changes wait for review."""

    def __init__(
        self,
        run: Run,
        *,
        layer: EntryLayer = "long_term",
        cache_control: beta.BetaCacheControlEphemeralParam | None = None,
    ) -> None:
        super().__init__(cache_control=cache_control)
        self._run, self._files = run, MemoryFiles(run, layer)

    def record(self, message: object) -> None:
        """Add a message that was sent to the model, or one from it, to the run, so that `why` explains it."""
        content = field(message, "content")
        if text := text_of(content):
            (self._run.output if field(message, "role") == "assistant" else self._run.message)(text)
        for block in content if isinstance(content, list) else ():
            name = field(block, "name")
            if str(field(block, "type")).endswith("tool_use") and name != self.name:
                given = json.dumps(field(block, "input"), ensure_ascii=False, default=str)
                self._run.tool_call(str(name), tool_text(given))

    def call(self, input: object) -> str:
        if isinstance(input, dict) and input.get("command") == "str_replace" and input.get("new_str") is None:
            input = input | {"new_str": ""}  # it deletes, by the tool's documentation if not by its type
        try:
            command = _COMMAND.validate_python(input)
        except ValidationError as error:
            raise ToolError(_complaint(input, error)) from None
        return str(self.execute(command))

    def view(self, command: beta.BetaMemoryTool20250818ViewCommand) -> str:
        return _as_tool(self._files.view, command.path, command.view_range)

    def create(self, command: beta.BetaMemoryTool20250818CreateCommand) -> str:
        return _as_tool(self._files.create, command.path, command.file_text)

    def str_replace(self, command: beta.BetaMemoryTool20250818StrReplaceCommand) -> str:
        return _as_tool(self._files.replace, command.path, command.old_str, command.new_str or "")

    def insert(self, command: beta.BetaMemoryTool20250818InsertCommand) -> str:
        return _as_tool(self._files.insert, command.path, command.insert_line, command.insert_text)

    def delete(self, command: beta.BetaMemoryTool20250818DeleteCommand) -> str:
        return _as_tool(self._files.delete, command.path)

    def rename(self, command: beta.BetaMemoryTool20250818RenameCommand) -> str:
        return _as_tool(self._files.rename, command.old_path, command.new_path)

    def clear_all_memory(self) -> str:
        return _as_tool(self._files.clear)


class AsyncMemdeskMemoryTool(BetaAsyncAbstractMemoryTool):
    """`MemdeskMemoryTool` for `AsyncAnthropic`."""

    def __init__(
        self,
        run: Run | AsyncRun,
        *,
        layer: EntryLayer = "long_term",
        cache_control: beta.BetaCacheControlEphemeralParam | None = None,
    ) -> None:
        super().__init__(cache_control=cache_control)
        self._run = run if isinstance(run, AsyncRun) else AsyncRun(Workers(), run)
        self._tool = MemdeskMemoryTool(self._run._run, layer=layer)

    async def record(self, message: object) -> None:
        await self._in_turn(partial(self._tool.record, message))

    async def call(self, input: object) -> str:
        return await self._in_turn(partial(self._tool.call, input))

    async def _execute(self, command: beta.BetaMemoryTool20250818Command) -> str:
        return str(await self._in_turn(partial(self._tool.execute, command)))

    view = create = str_replace = insert = delete = rename = _execute

    async def clear_all_memory(self) -> str:
        return await self._in_turn(self._tool.clear_all_memory)

    async def _in_turn(self, work: Callable[[], _Result]) -> _Result:
        """An edit reads a file and writes it back, so two at once would lose one of them."""
        return await asyncio.wrap_future(self._run._workers.after(self._run, work))


def _as_tool(action: Callable[..., str], *arguments: object) -> str:
    """Turn our errors into ToolError, which the tool runner hands to the model. It would log any other."""
    try:
        return action(*arguments)
    except MemdeskError as error:
        raise ToolError(str(error)) from None


def _complaint(given: object, error: ValidationError) -> str:
    """Validation tries all six commands. Report only the errors of the command that the model named."""
    errors = [found for found in error.errors() if len(found["loc"]) > 1]
    others = {found["loc"][0] for found in errors if found["loc"][1] == "command"}
    own = [f"{found['loc'][1]}: {found['msg']}." for found in errors if found["loc"][0] not in others]
    return " ".join(own) or f"{field(given, 'command')!r} is not a command of the memory tool."
