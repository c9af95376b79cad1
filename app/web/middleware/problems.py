"""Every error goes out as an RFC 9457 problem whose `detail` names the cause, or on a page route as a page."""

import json
import logging
import time
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from app.core.errors import Complaint, Conflict, Forbidden, Invalid, NotFound, TooLarge, Unavailable, UserError
from app.core.fields import refusal_of
from app.ingest.questions import Question, Unsettled
from app.store.engine import DISK_FULL, OUTAGES, first_line, sqlstate
from app.web.complaints import worded_for_a_page

MEDIA_TYPE = "application/problem+json"
FOR_PROGRAMS = ("/api/", "/metrics", "/healthz", "/openapi.json")
STATUS = {Forbidden: 403, NotFound: 404, Conflict: 409, TooLarge: 413, Invalid: 422, Unavailable: 503}
_UNROUTED = {"Not Found": "there is no route {path}", "Method Not Allowed": "{path} does not take {method}"}

log = logging.getLogger(__name__)


class Problem(BaseModel):
    title: str
    status: int
    detail: str
    question: Question | None = Field(None, description="What a file leaves open, where an option would settle it")

    def as_json(self) -> dict[str, Any]:
        """For `json.dumps`, which escapes what UTF-8 cannot hold, such as half a surrogate pair that was sent."""
        question = {"question": self.question.model_dump(mode="json")} if self.question else {}
        return {"title": self.title, "status": self.status, "detail": self.detail} | question


def own_path(scope: Scope) -> str:
    """Without the reverse proxy's prefix."""
    return scope["path"].removeprefix(scope.get("root_path", ""))


def is_page(scope: Scope) -> bool:
    return not own_path(scope).startswith(FOR_PROGRAMS)


def from_script(request: Request) -> bool:
    """A page's own script shows a problem in place, and so keeps what was typed."""
    return MEDIA_TYPE in request.headers.get("accept", "")


class ProblemResponse(Response):
    """Middleware refuses requests too, so the choice between JSON and a page is made only when it is sent."""

    def __init__(
        self, problem: Problem, headers: Mapping[str, str] | None, complaints: Sequence[Complaint] = ()
    ) -> None:
        super().__init__(json.dumps(problem.as_json()), problem.status, headers, MEDIA_TYPE)
        self.problem, self.given_headers = problem, headers or {}
        self.complaints = complaints

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not is_page(scope):
            return await super().__call__(scope, receive, send)
        shown = self.problem.model_copy(update={"detail": worded_for_a_page(self.complaints) or self.problem.detail})
        if from_script(Request(scope)):
            # The script looks up each field in its form, to show that field's own label.
            fields = [{"field": each.field, "cause": each.on_page} for each in self.complaints]
            page = Response(json.dumps(shown.as_json() | {"complaints": fields}), shown.status, None, MEDIA_TYPE)
        else:
            page = scope["app"].state.error_page(Request(scope), shown)
        page.headers.update(self.given_headers)
        await page(scope, receive, send)


def problem(
    status: int, detail: str, headers: Mapping[str, str] | None = None, complaints: Sequence[Complaint] = ()
) -> Response:
    return ProblemResponse(Problem(title=HTTPStatus(status).phrase, status=status, detail=detail), headers, complaints)


def _invalid_request(error: RequestValidationError) -> Invalid:
    errors: list[dict[str, Any]] = list(error.errors())
    if errors[0]["type"] == "json_invalid":
        return Invalid(f"the body is not valid JSON: {errors[0]['ctx']['error']} at character {errors[0]['loc'][-1]}")
    if isinstance(errors[0].get("input"), bytes):
        return Invalid("the body must be JSON, sent with Content-Type: application/json")
    return refusal_of(found | {"loc": found["loc"][1:] or found["loc"]} for found in errors)


def _with_cause(request: Request, error: Exception) -> Exception:
    """The router's own refusals only repeat their status."""
    if not isinstance(error, HTTPException) or is_page(request.scope) or error.detail not in _UNROUTED:
        return error
    cause = _UNROUTED[error.detail].format(method=request.method, path=request.scope["path"][:200])
    return HTTPException(error.status_code, f"{cause}; the routes are listed at /docs", error.headers)


def as_problem(error: Exception) -> Response:
    if isinstance(error, Unsettled):
        asking = Problem(title=HTTPStatus(422).phrase, status=422, detail=str(error), question=error.question)
        return ProblemResponse(asking, None, error.complaints)
    if isinstance(error, UserError):
        status = next((code for kind, code in STATUS.items() if isinstance(error, kind)), 422)
        return problem(status, str(error), complaints=error.complaints)
    if isinstance(error, RequestValidationError):
        return as_problem(_invalid_request(error))
    if isinstance(error, HTTPException):
        # FastAPI wraps whatever goes wrong while it reads a body.
        match error.__cause__:
            case UserError() as refusal:
                return as_problem(refusal)
            case RecursionError():
                return problem(422, "the body is nested too deeply")
            case ValueError():
                return problem(422, "the body is not valid JSON in UTF-8")
        return problem(error.status_code, str(error.detail), error.headers)
    if isinstance(error, OUTAGES):
        log.warning("a request could not use the database", extra={"error": first_line(error)})
        cause = "has no space left" if sqlstate(error) == DISK_FULL else "is not available"
        return problem(503, f"the database {cause}; send the request again later", {"Retry-After": "5"})
    return problem(500, "meterwatch has a fault; its log says more")


def answer_with_problems(api: FastAPI) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        if sqlstate(error) == DISK_FULL:
            request.app.state.service.disk_full_at = time.monotonic()
        return as_problem(_with_cause(request, error))

    for kind in (UserError, RequestValidationError, HTTPException, *OUTAGES, Exception):
        api.add_exception_handler(kind, handle)
