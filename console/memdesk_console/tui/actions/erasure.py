"""On an erasure's preview: searching for further names, deciding on mentions, and erasing."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from memdesk import ConflictError, InputError, Request
from memdesk_console.tui.actions.action import Ui, action
from memdesk_console.tui.dialogs.erasure import Confirmation
from memdesk_console.tui.dialogs.form import Field, Form
from memdesk_console.tui.model import Page
from memdesk_console.tui.pages.erasure import Mentions, Plan, PreviewPage, ReceiptPage
from memdesk_store.core import labels
from memdesk_store.core.display import counted, one_line
from memdesk_store.privacy.erasure import choices
from memdesk_store.privacy.erasure.views import Verdict


def _page(ui: Ui) -> PreviewPage:
    assert isinstance(ui.page, PreviewPage)
    return ui.page


def _decided(page: PreviewPage, row: Mentions, decision: str | None) -> str:
    """Record a decision. It is previewed first, so the page never keeps an invalid one."""
    wanted = {key: choice for key, choice in {**page.decisions, row.key: decision}.items() if choice}
    known = page.plan(page.decisions, page.also).listed
    plan = page.adopt(wanted, page.also)
    if (new := plan.listed - known) > 0:
        return f"That brings {counted(new, 'further mention')} to light"
    return "Nothing is erased until you press x"


def _offers(verdict: Verdict) -> Callable[[Mentions], bool]:
    return lambda row: verdict in choices.offered(row.mentions)


def _decide(key: str, label: str, help: str, verdict: Verdict) -> None:
    @action(key, label, help, Mentions, _offers(verdict), needs="admin")
    def decide(ui: Ui, row: Mentions) -> None:
        ui.change(partial(_decided, _page(ui), row, verdict))


_decide("s", "Sentence", "Redact each sentence that has the matching words", "redact-sentence")
_decide("r", "Words", "Redact only the matching words", "redact")
_decide("e", "Erase too", "Erase the record: a run whole, and a memory in all its versions", "erase")


@action("p", "Keep", "Keep it, with a reason for the receipt", Mentions, _offers("keep"), needs="admin")
def keep(ui: Ui, row: Mentions) -> None:
    def submit(reason: str) -> str:
        if not reason:
            raise InputError("Give a reason for keeping it.")
        return _decided(page, row, f"keep: {reason}")

    page, title = _page(ui), f"{labels.MENTION_CHOICE['keep']} {counted(len(row.mentions), 'mention')}"
    ui.ask(Form(title, "The receipt will say why.", submit, Field("Reason", "required")))


@action("u", "Undecide", "Take back the decision on this row", Mentions, needs="admin", minor=True)
def undecide(ui: Ui, row: Mentions) -> None:
    ui.change(partial(_decided, _page(ui), row, None))


@action("a", "Also search", "Search for further names or numbers", Plan, needs="auditor")
def search_further(ui: Ui, plan: Plan) -> None:
    def submit(typed: str) -> str:
        found = page.adopt(page.decisions, choices.further_names(typed)).preview.mentions
        return f"Found {counted(len(found), 'mention')} in all"

    page, question = _page(ui), "They are searched for in this erasure only, and are not kept."
    names = Field("Names", "such as Ada, 07700 900123", "; ".join(plan.also))
    ui.ask(Form("Further names or numbers", question, submit, names))


@action("x", "Erase…", "Carry out the erasure, after a confirmation", Plan, needs="admin")
def erase(ui: Ui, plan: Plan) -> None:
    def remember(facts: list[str]) -> None:
        reference, ground, by = (fact.strip() or None for fact in facts)
        page.request = replace(page.request, reference=reference, ground=ground, authorised_by=by)

    def submit(typed: str, *facts: str) -> Page:
        if typed not in (name, one_line(name)):
            raise InputError("That is not the id, so nothing was erased.")
        remember(list(facts))
        try:
            return ReceiptPage(ui.desk, page.erase(plan))
        except ConflictError as changed:
            way_on = "Escape leads back to it. Your decision on a conversation covers its new mentions too."
            raise ConflictError(f"{changed} {way_on}") from changed

    page, name = _page(ui), plan.preview.target.id
    if (plan.decisions, plan.also) != (page.decisions, page.also):
        ui.say("Wait for the preview to show your last decision.")
        return
    recorded = plan.preview.request or Request()
    fields = [
        Field(
            labels.spaced(fact).capitalize(),
            one_line(getattr(recorded, fact) or "optional"),
            getattr(page.request, fact) or "",
        )
        for fact in ("reference", "ground", "authorised_by")
    ]
    ui.ask(Confirmation(plan.preview, submit, fields, remember))
