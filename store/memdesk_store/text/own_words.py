"""Telling a user's own words from what programs put into a message under the user's role."""

import re

FROM_AN_AGENT = "agent"
"""The name of a message that stands in the user's place, and that another agent wrote."""

_TAGS = (
    "memories|system[-_]reminder|local-command-[a-z]+|bash-std(?:out|err)|[a-z-]{1,30}-hook|ide_[a-z_]+|"
    "(?:task|agent|subagent)[-_]notification|teammate-message|environment_context|user_instructions|"
    "user_shell_command|turn_aborted|tool_(?:response|result|output)|function_results"
)
_INSERTED = re.compile(rf"<({_TAGS})(?: [^<>]{{0,500}})?>.*?(?:</\1>|\Z)", re.DOTALL)
# How a model's summary of the conversation so far begins, or a message from another agent.
_BY_A_MODEL = (
    "This session is being continued from a previous conversation",
    "Another language model started to solve this problem",
    "Here is a summary of the conversation to date",
    "[Incoming message from ",
)


def own_words(message: str) -> str:
    """Return a user's message without the reminders, results and summaries that were inserted into it."""
    rest = _INSERTED.sub("", message).strip()
    return "" if rest.startswith(_BY_A_MODEL) else rest
