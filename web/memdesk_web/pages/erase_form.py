"""The one form that is carried through the steps of an erasure. The server keeps none of it."""

from dataclasses import dataclass
from typing import Annotated, Literal
from urllib.parse import parse_qsl, urlencode

from fastapi import Depends, Form, Request

from memdesk_store.core.display import one_line
from memdesk_store.core.views import Target
from memdesk_store.privacy.erasure import choices, views
from memdesk_web.forms import Field, given, unpack


@dataclass(frozen=True)
class EraseForm:
    target: Target
    verdicts: dict[str, str]  # by the id of a mention or a group, or "all" for the rest
    reasons: dict[str, str]
    also: str
    reference: str
    ground: str
    received: str
    authorised_by: str
    typed: str
    listed: frozenset[str] | None  # the ids of the records that the last preview put up for a decision
    page: int  # of the mentions

    @property
    def names(self) -> list[str]:
        return choices.further_names(self.also)

    @property
    def without_reason(self) -> list[str]:
        """The ids that are marked to be kept, with no reason yet."""
        return [
            key for key, verdict in self.verdicts.items() if verdict == "keep" and key not in self.reasons
        ]

    @property
    def decisions(self) -> dict[str, str]:
        return {
            key: f"keep: {self.reasons[key]}" if verdict == "keep" else verdict
            for key, verdict in self.verdicts.items()
            if verdict != "keep" or key in self.reasons
        }

    @property
    def carried(self) -> str:
        """All the choices in one hidden field, since a form may have only a thousand fields."""
        fields = {f"verdict:{key}": verdict for key, verdict in self.verdicts.items()}
        return urlencode(fields | {f"reason:{key}": reason for key, reason in self.reasons.items()}, safe=":")

    @property
    def request(self) -> views.Request:
        return views.Request(
            given(self.reference), given(self.ground), given(self.received), None, given(self.authorised_by)
        )

    @property
    def is_confirmed(self) -> bool:
        """Compare with the id as the page shows it, since a text field cannot hold every character."""
        return one_line(self.typed) == one_line(self.target.id)


async def _read(
    request: Request,
    kind: Annotated[Literal["subject", "memory", "version", "run", "project"], Form()],
    name: Field = "",
    target: Field = "",
    carried: Field = "",
    also: Field = "",
    reference: Field = "",
    ground: Field = "",
    received: Field = "",
    authorised_by: Field = "",
    typed: Field = "",
    page: Annotated[int, Form(ge=1)] = 1,
) -> EraseForm:
    """`name` is an id that a person typed; `target` is one from a hidden field (see `forms.pack`)."""
    # The choices on the page that was sent replace those that were carried, even with a blank.
    fields = dict(parse_qsl(carried)) | {key: str(value) for key, value in (await request.form()).items()}

    def by_id(prefix: str) -> dict[str, str]:
        return {
            key.removeprefix(prefix): value
            for key, value in fields.items()
            if key.startswith(prefix) and value.strip()
        }

    return EraseForm(
        target=Target(kind, unpack(target) or name.strip()),
        verdicts=by_id("verdict:"),
        reasons=by_id("reason:"),
        also=also,
        reference=reference,
        ground=ground,
        received=received,
        authorised_by=authorised_by,
        typed=typed,
        listed=frozenset(fields["listed"].split()) if "listed" in fields else None,
        page=page,
    )


Submitted = Annotated[EraseForm, Depends(_read)]
