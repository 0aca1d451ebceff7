"""What an empty store says."""

from rich.text import Text

from memdesk_console.render.layout import fields, paragraphs

WELCOME = paragraphs(
    Text("This store holds no memories yet.", "bold"),
    fields(
        ("Import", Text.assemble(("memdesk import PATH", "bold"), "\nClaude Code's folder, or JSON Lines")),
        ("Try it", Text.assemble(("memdesk demo --tui", "bold"), "\nA throw-away store with sample data")),
    ),
)
