"""Text as a Markdown file gives it back."""

import re


def tidy(text: str) -> str:
    return "\n".join(line.rstrip() for line in re.split("\r\n|\r|\n", text)).strip()
