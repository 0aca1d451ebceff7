"""What a model is told about the arguments that the MCP tools and the OpenAI Agents SDK's tools share."""

QUERY = "A few words, or the question itself."
PROPOSED_TEXT = "One fact, preference or lesson that stands on its own."
EVIDENCE = "The exact words that support it."
REPLACES = "The id of a memory that this corrects."
MEMORY_ID = "A memory's id."
