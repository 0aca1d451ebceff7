"""A memory folder's topic files and its index."""

import re
from dataclasses import dataclass

from memdesk_store.connectors.parsing.outline import front_matter
from memdesk_store.text import memory_index
from memdesk_store.text.memory_index import Piece

INDEX = "MEMORY.md"
OUR_TOPIC = re.compile(r"memdesk-(m[0-9a-z]{11})\.md")  # a memory that Memdesk itself wrote out


@dataclass(frozen=True)
class Topic:
    text: str
    fields: dict[str, str]


def parse_topic(content: str) -> Topic:
    """Read a topic file, which has no front matter, flat fields, or fields nested under `metadata`."""
    fields, body = front_matter(content.replace("\r\n", "\n"))
    return Topic(body.strip() or fields.get("description", ""), fields)


def parse_index(content: str) -> list[Piece]:
    """Read an index into its facts and its pointers at topic files."""
    return memory_index.pieces(front_matter(content.replace("\r\n", "\n"))[1])
