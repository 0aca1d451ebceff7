"""The one form that is carried through the steps of an erasure."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import Depends, Form, Request

from memdesk_store.core.display import one_line
from memdesk_store.core.views import Target
from memdesk_store.privacy.erasure import views
from memdesk_web.forms import Field, unpack


@dataclass(frozen=True)
class EraseForm:
    target: Target
    verdicts: dict[str, str]  # by a mention's id, or "all" for the rest
    reasons: dict[str, str]
    reference: str
    ground: str

    @property
    def decisions(self) -> dict[str, str]:
        return {
            mention: f"keep: {self.reasons.get(mention, '')}" if verdict == "keep" else verdict
            for mention, verdict in self.verdicts.items()
        }

    @property
    def request(self) -> views.Request:
        return views.Request(reference=self.reference or None, ground=self.ground or None)

    def is_confirmed_by(self, typed: str) -> bool:
        """Compare with the id as the page shows it, since a text field cannot hold every character."""
        return one_line(typed) == one_line(self.target.id)


async def _read(
    request: Request,
    kind: Annotated[Literal["subject", "memory", "version", "run"], Form()],
    name: Field = "",
    target: Field = "",
    reference: Field = "",
    ground: Field = "",
) -> EraseForm:
    """`name` is an id that a person typed; `target` is one from a hidden field (see `forms.pack`)."""
    fields = await request.form()

    def by_mention(prefix: str) -> dict[str, str]:
        return {
            key.removeprefix(prefix): str(value)
            for key, value in fields.items()
            if key.startswith(prefix) and value
        }

    return EraseForm(
        Target(kind, unpack(target) or name.strip()),
        by_mention("verdict:"),
        by_mention("reason:"),
        reference.strip(),
        ground.strip(),
    )


Submitted = Annotated[EraseForm, Depends(_read)]
