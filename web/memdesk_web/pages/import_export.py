"""Importing a file, and exporting the store or its lessons."""

from fastapi import APIRouter, Response, UploadFile

from memdesk_store.connectors.importers.registry import FORMATS
from memdesk_store.connectors.intake.importing import import_path
from memdesk_store.connectors.parsing.files import File
from memdesk_store.core.errors import InputError
from memdesk_store.privacy.exports import lessons, streaming
from memdesk_web.downloads import download
from memdesk_web.forms import Field, Tick, given
from memdesk_web.guards import MAX_UPLOAD
from memdesk_web.visit import CurrentVisit

router = APIRouter()


@router.get("/import")
def form(visit: CurrentVisit) -> Response:
    return visit.page("import.html", formats=FORMATS, max_upload=MAX_UPLOAD)


@router.post("/import")
def upload(
    visit: CurrentVisit,
    file: UploadFile,
    format: Field = "",
    subject: Field = "",
    project: Field = "",
    namespace: Field = "",
    approve: Tick = False,
    for_real: Tick = False,
) -> Response:
    """Nothing is kept between the preview and the import: the browser sends the file again."""
    options = {"format": format, "subject": subject, "project": project, "namespace": namespace}
    report, error = None, None
    try:
        report = import_path(
            visit.caller,
            File.upload(file.filename or "file", file.file.read()),
            format=given(format),
            subject=given(subject),
            project=given(project),
            namespace=given(namespace),
            approve=approve,
            dry_run=not for_real,
        )
    except InputError as unusable:
        error = unusable
    return visit.page(
        "import_report.html" if visit.wants_fragment else "import.html",
        400 if error else 200,
        formats=FORMATS,
        max_upload=MAX_UPLOAD,
        sent=options | {"approve": approve},
        report=report,
        error=error,
    )


@router.post("/export")
def export(visit: CurrentVisit) -> Response:
    return download("memdesk-export.jsonl", streaming.chunks(visit.caller))


@router.post("/export/lessons")
def export_lessons(
    visit: CurrentVisit, skill: Field = "", project: Field = "", subject: Field = ""
) -> Response:
    text = lessons.lessons(visit.caller, skill=given(skill), project=given(project), subject=given(subject))
    return download("SKILL.md" if given(skill) else "STATE.md", [text])
