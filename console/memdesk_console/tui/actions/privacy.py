"""Starting an erasure, its receipts, erasure requests, legal holds and a subject's settings."""

from functools import partial

from rich.text import Text

from memdesk import InputError, Memory, Receipt, Request, RunSummary, verify_receipt
from memdesk_console.render.erasure import request_warning
from memdesk_console.tui.actions.action import Ui, action
from memdesk_console.tui.actions.files import save_as
from memdesk_console.tui.actions.review import TIME
from memdesk_console.tui.dialogs.form import REASON, Field, Form
from memdesk_console.tui.model import Done, Page
from memdesk_console.tui.pages.erasure import PreviewPage
from memdesk_console.tui.pages.memories import EarlierVersion
from memdesk_console.tui.pages.subjects import MergedPage, MergePage, SubjectsPage
from memdesk_store.core.display import one_line
from memdesk_store.core.ids import version_id
from memdesk_store.core.views import Hold, Target
from memdesk_store.privacy.erasure.views import OpenRequest
from memdesk_store.privacy.subject_list import Profile
from memdesk_store.privacy.subject_merging import SubjectMerge

_REQUIRED_REASON = Field("Reason", "required")
_REQUEST = Field("Reference"), Field("Ground"), Field("Authorised by")

Holdable = Memory | RunSummary | Profile


def _target(record: Holdable | EarlierVersion | OpenRequest) -> Target:
    match record:
        case Memory():
            return Target("memory", record.id)
        case EarlierVersion():
            return Target("version", version_id(record.memory.id, record.version))
        case RunSummary():
            return Target("run", record.id)
        case OpenRequest():
            return Target("subject", str(record.subject))
        case Profile():
            return Target("subject", record.subject)


def _preview(ui: Ui, record: Holdable | EarlierVersion | OpenRequest) -> None:
    ui.open(PreviewPage(ui.desk, _target(record)))


def _hold(ui: Ui, record: Holdable) -> None:
    def submit(reason: str, until: str) -> str:
        hold = ui.desk.hold(**{target.kind: target.id}, reason=reason, until=until or None)
        return f"Placed hold {hold.id}"

    target = _target(record)
    question = "No erasure or sweep takes it while the hold lasts."
    ui.ask(
        Form(
            f"Legal hold on this {target.kind}",
            question,
            submit,
            _REQUIRED_REASON,
            Field("Until", f"optional, {TIME}"),
        )
    )


_ERASE, _HOLD = "Preview erasing it for good", "Place a legal hold on it"
action("x", "Erase…", _ERASE, Profile, needs="admin")(_preview)
action("x", "Erase…", _ERASE, OpenRequest, lambda request: not request.started, needs="admin")(_preview)
action("x", "Erase…", _ERASE, EarlierVersion, needs="admin", minor=True)(_preview)
action("x", "Erase…", _ERASE, Memory, lambda m: m.state != "erased", needs="admin", minor=True)(_preview)
action("x", "Erase…", _ERASE, RunSummary, lambda run: not run.erased, needs="admin", minor=True)(_preview)
action("H", "Hold", _HOLD, Profile, needs="admin")(_hold)
action("H", None, _HOLD, Memory, lambda memory: memory.state != "erased", needs="admin")(_hold)
action("H", None, _HOLD, RunSummary, lambda run: not run.erased, needs="admin")(_hold)


@action("r", "Release", "End the hold", Hold, needs="admin")
def release(ui: Ui, hold: Hold) -> None:
    def submit(reason: str) -> str:
        return f"Ended hold {ui.desk.release_hold(hold.id, reason=reason or None).id}"

    ui.ask(Form(f"End hold {hold.id}", "What it kept stays until it is erased again.", submit, REASON))


@action("s", "Export", "Save all that is held on them, as JSON or HTML", Profile, needs="admin")
def export(ui: Ui, subject: Profile) -> None:
    save_as(
        ui,
        "Export their data",
        "A name that ends in .html gives a page for them to read. No erasure reaches the file.",
        f"subject-{subject.id}.json",
        lambda file, as_html: ui.desk.export(
            file, subject=subject.subject, format="html" if as_html else "json"
        ),
    )


_RECORD = "Record an erasure request"
_DATES = Field("Received", "now"), Field("Due", "in 30 days")


def _requested(ui: Ui, subject: str, reference: str, ground: str, by: str, received: str, due: str) -> Done:
    request = Request(reference or None, ground or None, received or None, due or None, by or None)
    opened = ui.desk.open_request(subject, request)
    warning = request_warning(opened)
    # The status line is short, so the cursor goes to the request, whose card has the warning in full.
    return Done(warning.plain, select=opened.id) if warning else Done(f"Opened request {opened.id}")


@action(
    "R",
    "Request",
    "Record that they have asked to be erased",
    Profile,
    lambda subject: not subject.request,
    needs="admin",
)
def open_request(ui: Ui, subject: Profile) -> None:
    ui.ask(Form(_RECORD, "", partial(_requested, ui, subject.subject), *_REQUEST, *_DATES))


@action(
    "N",
    "New request",
    "Record an erasure request by an id, even an unknown one",
    SubjectsPage,
    needs="admin",
    minor=True,
)
def open_request_by_id(ui: Ui, _: SubjectsPage) -> None:
    ui.ask(Form(_RECORD, "", partial(_requested, ui), Field("Subject", "their id"), *_REQUEST, *_DATES))


@action(
    "r",
    "Withdraw",
    "Close the request without erasing anything",
    OpenRequest,
    lambda request: not request.started,
    needs="admin",
)
def withdraw(ui: Ui, request: OpenRequest) -> None:
    def submit(reason: str) -> str:
        ui.desk.withdraw_request(request.id, reason=reason)
        return f"Withdrew request {request.id}"

    ui.ask(Form(f"Withdraw request {request.id}", "", submit, _REQUIRED_REASON))


@action("A", None, "Let another id stand for them", Profile, needs="admin")
def alias(ui: Ui, subject: Profile) -> None:
    def submit(name: str) -> str:
        return f"They now have {len(ui.desk.alias(subject.subject, name))} ids"

    ui.ask(Form("Add an alias", "", submit, Field("Alias", "another id of theirs")))


@action("U", None, "Remove one of their aliases", Profile, lambda subject: subject.aliases, needs="admin")
def unalias(ui: Ui, subject: Profile) -> None:
    """Ask which alias to remove."""

    def submit(name: str) -> str:
        ui.desk.unalias(subject.subject, name)
        return "Removed the alias. All records stay with the subject"

    note = "All records stay with this subject, including those written under the alias."
    ui.ask(Form("Remove an alias", note, submit, Field("Alias", one_line(subject.aliases[0]))))


@action("M", None, "Preview merging another subject into this one", Profile, needs="admin")
def preview_merge(ui: Ui, subject: Profile) -> None:
    """Ask for the other subject, and open the preview."""

    def submit(other: str) -> Page:
        ui.desk.merge_subjects(subject.subject, other, dry_run=True)  # a wrong id keeps the form open
        return MergePage(ui.desk, subject.subject, other)

    ui.ask(
        Form("Merge another subject into this one", "A preview comes first.", submit, Field("Their id", ""))
    )


@action("M", "Merge…", "Carry out the merge, after a confirmation", SubjectMerge, needs="admin")
def merge(ui: Ui, shown: SubjectMerge) -> None:
    """Merge the subjects as the preview shows them, once the other's id is typed."""
    keep, other = shown.keep.subject, shown.other.subject

    def submit(typed: str) -> Page:
        if typed not in (other, one_line(other)):
            raise InputError("That is not the id, so nothing was merged.")
        ui.desk.merge_subjects(keep, other, confirm=shown.confirm)
        return MergedPage(ui.desk, keep)

    warning = Text.assemble("This cannot be undone. Type ", (one_line(other), "bold"), " to merge.")
    ui.ask(Form("Merge for good", warning, submit, Field("Type the id", ""), danger=True))


@action("D", None, "Store nothing new about them, or do so again", Profile, needs="admin")
def do_not_remember(ui: Ui, subject: Profile) -> None:
    def call() -> str:
        ui.desk.do_not_remember(subject.subject, on=not subject.do_not_remember)
        return "They are remembered again" if subject.do_not_remember else "Nothing new is stored about them"

    ui.change(call)


@action("X", None, "Preview erasing a subject by their exact id", SubjectsPage, needs="auditor")
def erase_named(ui: Ui, _: SubjectsPage) -> None:
    def submit(name: str) -> Page:
        ui.desk.subject(name)  # an unknown id is refused while the form is still open
        return PreviewPage(ui.desk, Target("subject", name))

    ui.ask(Form("Erase a subject", "A preview comes first.", submit, Field("Id or alias", "")))


@action("s", "Save", "Save the signed receipt as JSON", Receipt, needs="auditor")
def save(ui: Ui, receipt: Receipt) -> None:
    note = "It holds none of the erased text, nor the customer's code."
    save_as(
        ui,
        "Save the receipt",
        note,
        f"receipt-{receipt.id}.json",
        lambda file, _: file.write(receipt.to_json()),
    )


@action("p", "Printable", "Save a one-page form for the customer", Receipt, needs="auditor")
def printable(ui: Ui, receipt: Receipt) -> None:
    save_as(
        ui, "Save the form", "", f"receipt-{receipt.id}.html", lambda file, _: file.write(receipt.to_html())
    )


@action("v", "Verify", "Check the receipt against the store's public key", Receipt, needs="auditor")
def verify(ui: Ui, receipt: Receipt) -> None:
    def call() -> str:
        verify_receipt(receipt.to_json(), ui.desk.pubkey())
        return f"Receipt {receipt.id} is as it was signed"

    ui.change(call)
