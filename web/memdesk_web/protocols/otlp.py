"""OTLP over HTTP. The answer is in the request's encoding, as the protocol asks."""

import io

from fastapi import APIRouter, HTTPException, Request, Response
from starlette.concurrency import run_in_threadpool

from memdesk_store.connectors import opentelemetry
from memdesk_store.connectors.importers.otlp.limits import Limits, TooManyError
from memdesk_store.connectors.parsing.files import COMPRESSIONS
from memdesk_store.core.errors import InputError
from memdesk_store.service.api import wire
from memdesk_store.storage.host import unpacking
from memdesk_web.access import scope_header

router = APIRouter()

PATH = "/v1/traces"
MAX_UNPACKED = 32 * 2**20
_PROTOBUF, _JSON = "application/x-protobuf", "application/json"


@router.post(PATH)
async def export(request: Request) -> Response:
    request.state.caller.require("agent")
    if _media_type(request) not in (_PROTOBUF, _JSON):
        raise HTTPException(415, f"Send OTLP as {_PROTOBUF} or {_JSON}.")
    try:
        return await run_in_threadpool(_answer, request, await request.body())
    except TooManyError as error:
        raise HTTPException(413, str(error)) from None


def failure(request: Request, status: int, message: str) -> Response:
    """A google.rpc.Status. Exporters try again after 429 and 503, and drop the spans after any other."""
    if _media_type(request) != _PROTOBUF:
        return Response(wire.dumps({"message": message}), status, media_type=_JSON)
    from opentelemetry.proto.trace.v1.trace_pb2 import Status  # its `message` is field 2 as well

    return Response(Status(message=_sendable(message)).SerializeToString(), status, media_type=_PROTOBUF)


def _answer(request: Request, body: bytes) -> Response:
    from google.protobuf.json_format import MessageToDict
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

    body = _unpacked(request, body)
    if _media_type(request) == _JSON:
        Limits(is_file=False).count_json(body.decode(errors="replace"))
        if not isinstance(wire.loads(body), dict):
            raise InputError("The body must be a JSON object.")
    received = opentelemetry.receive(
        request.state.caller,
        body,
        subject=scope_header(request, "subject"),
        project=scope_header(request, "project"),
    )
    answer = ExportTraceServiceResponse()
    if received.message:
        answer.partial_success.rejected_spans = received.rejected_spans
        answer.partial_success.error_message = _sendable(received.message)
    if _media_type(request) == _PROTOBUF:
        return Response(answer.SerializeToString(), media_type=_PROTOBUF)
    return Response(wire.dumps(MessageToDict(answer)), media_type=_JSON)


def _unpacked(request: Request, body: bytes) -> bytes:
    encoding = request.headers.get("content-encoding", "identity").strip().lower()
    if encoding not in ("identity", "gzip"):
        raise HTTPException(415, "Compress OTLP with gzip, or not at all.")
    if encoding == "gzip":
        try:
            body = unpacking.decompressed(io.BytesIO(body), "gzip").read(MAX_UNPACKED + 1)
        except unpacking.DAMAGE:
            raise InputError("The body is not gzip, or it is cut short.") from None
    if len(body) > MAX_UNPACKED:
        raise HTTPException(413, f"The request unpacks to more than {MAX_UNPACKED // 2**20} MB.")
    # The trace importer would unpack gzip and zstd itself, under its far higher limit for files.
    if unpacking.packing_of(body) in COMPRESSIONS:
        raise InputError("The body is compressed in a way that Content-Encoding does not state.")
    return body


def _media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def _sendable(message: str) -> str:
    return message.encode(errors="replace").decode()
