"""The log, the policy and imports."""

from functools import partial

from memdesk import InputError
from memdesk_console.tui.actions.action import Ui, action
from memdesk_console.tui.actions.files import read, save_as
from memdesk_console.tui.dialogs.editor import Editor
from memdesk_console.tui.dialogs.form import REASON, Field, Form
from memdesk_console.tui.dialogs.policy import ApplyPolicy
from memdesk_console.tui.model import Page
from memdesk_console.tui.pages.health import DoctorPage, HealthPage, ScanPage
from memdesk_console.tui.pages.importing import Demo, Folder, ImportPage
from memdesk_console.tui.pages.log import LogPage
from memdesk_console.tui.pages.policy import PolicyPage, PolicyShown, Rule
from memdesk_console.tui.widgets.bars import Hint
from memdesk_console.tui.window import Window
from memdesk_store.core.display import counted
from memdesk_store.memory.credentials import Token
from memdesk_store.privacy.retention import Sweep


@action("v", "Verify", "Verify every event and row against the signed log", LogPage, needs="auditor")
def verify(ui: Ui, _: LogPage) -> None:
    def submit(path: str) -> str:
        checked = ui.desk.verify(checkpoint=read(path) if path else None)
        extends = ", and it extends that checkpoint" if path else ""
        return f"The log verifies: {checked.events:,} events and {checked.rows:,} rows{extends}"

    ui.ask(
        Form(
            "Verify the log",
            "",
            submit,
            Field("Checkpoint", "optional: a file that was kept elsewhere"),
            doing="Verifying…",
        )
    )


@action("c", "Checkpoint", "Save the log's signed checkpoint, to keep elsewhere", LogPage, needs="auditor")
def checkpoint(ui: Ui, _: LogPage) -> None:
    save_as(ui, "Save the checkpoint", "", "checkpoint.txt", lambda file, _: file.write(ui.desk.checkpoint()))


@action("f", "Scan", "Flag all memories again, against the store as it is now", HealthPage)
def scan(ui: Ui, _: HealthPage) -> None:
    def call() -> Page:
        found = ui.desk.scan(wait=False)
        return ScanPage(ui.desk, found.scanned, found.flagged, [memory.ref for memory in found.memories])

    ui.ask(Form("Scan", "", call, doing="Flagging all memories again…"))


@action(
    "d",
    "Doctor",
    "Check that the store writes, finds and erases",
    HealthPage,
    lambda page: not page.desk.is_remote,
    needs="admin",
)
def doctor(ui: Ui, _: HealthPage) -> None:
    ui.open(DoctorPage(ui.desk))


@action("X", None, "Export the whole store", HealthPage, needs="admin")
def export(ui: Ui, _: HealthPage) -> None:
    warning = "The file holds every text in the clear, and no erasure reaches it."
    save_as(ui, "Export everything", warning, "memdesk.jsonl", lambda file, _: ui.desk.export(file))


@action("L", None, "Save approved lessons as Markdown", HealthPage, needs="auditor")
def lessons(ui: Ui, _: HealthPage) -> None:
    save_as(ui, "Save the lessons", "", "lessons.md", lambda file, _: file.write(ui.desk.lessons()))


@action("x", "Sweep…", "Carry out the sweep, after a confirmation", Sweep, needs="admin")
def sweep(ui: Ui, _: Sweep) -> None:
    def submit(typed: str) -> str:
        if typed != "sweep":
            raise InputError("That is not the word, so nothing was erased.")
        return f"Swept, with {counted(len(ui.desk.sweep().receipts), 'receipt')}"

    ui.ask(Form("Sweep for good", "This cannot be undone.", submit, Field("Type sweep", ""), danger=True))


@action("a", "Apply", "Put this draft in force", PolicyShown, lambda policy: policy.is_draft, needs="admin")
def apply_policy(ui: Ui, policy: PolicyShown) -> None:
    ui.ask(ApplyPolicy(ui.desk, policy))


@action("e", "Edit", "Edit the policy, and try it on past proposals", PolicyShown, needs="auditor")
def edit_policy(ui: Ui, policy: PolicyShown) -> None:
    def try_out(text: str) -> Page:
        ui.desk.try_policy(text, since="1m")  # so that a mistake in it keeps the editor open
        return PolicyPage(ui.desk, PolicyShown(text, True, policy.based_on))

    ui.ask(Editor("Policy", policy.text, try_out, [Hint("ctrl+s", "^s", "Try it")], suffix=".toml"))


@action("r", "Revoke", "Send all that the rule approved back to the inbox", Rule)
def revoke_rule(ui: Ui, rule: Rule) -> None:
    def submit(reason: str) -> str:
        return f"Sent {len(ui.desk.revoke_rule(rule.name, reason=reason or None)):,} back to the inbox"

    ui.ask(Form("Revoke the rule's approvals", "", submit, REASON))


@action("r", "Revoke", "Revoke the token", Token, lambda token: token.active, needs="admin")
def revoke_token(ui: Ui, token: Token) -> None:
    def submit(typed: str) -> str:
        if typed != token.name:
            raise InputError("That is not its name, so it was not revoked.")
        return f"Revoked {ui.desk.revoke_token(token.id).name}"

    ui.ask(Form("Revoke the token", "This cannot be undone.", submit, Field("Its name", ""), danger=True))


def _import(ui: Ui, path: str) -> None:
    def preview(path: str, subject: str, project: str) -> Page:
        call = partial(ui.desk.import_, path, subject=subject or None, project=project or None)
        return ImportPage(ui.desk, call, call(dry_run=True, progress=form.progress))

    fields = (
        Field("Path", "a file or folder", path),
        Field("Subject", "optional: for records that name none"),
        Field("Project"),
    )
    form = Form("Preview an import", "", preview, *fields, doing="Reading…")
    ui.ask(form)


@action("enter", "Preview", "Count what is there, without importing it", Folder)
def import_folder(ui: Ui, folder: Folder) -> None:
    _import(ui, folder.path)


@action("i", None, "Import a file or folder", Window)
def import_any(ui: Ui, _: Window) -> None:
    _import(ui, "")


@action(
    "enter i",
    "Import",
    "Import it; the memories wait in the inbox",
    ImportPage,
    lambda page: page.report.dry_run,
)
def carry_out_import(ui: Ui, page: ImportPage) -> None:
    def submit() -> str:
        page.report = page.call(progress=form.progress)
        return "Imported. Press 1 for the inbox"

    form = Form("Import", "", submit, doing="Importing…")
    ui.ask(form)


@action("enter", "Open", "Open the demo", Demo, needs="auditor")
def demo(ui: Ui, _: Demo) -> None:
    ui.app.exit("demo")
