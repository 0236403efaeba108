"""Every refusal is `{error, code, details?}`."""

import json
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from spine_tui.errors import SpineError
from spine_tui.ledger.envelope import LedgerError
from spine_tui.service.queue.queue import NoSuchItemError, QueueFullError


class Error(BaseModel):
    error: str
    code: str
    details: Any = None


class ApiError(Exception):
    def __init__(
        self,
        status: int,
        code: str,
        text: str,
        details: Any = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(text)
        self.status, self.code, self.headers = status, code, headers
        self.body = {"error": text, "code": code} | ({"details": details} if details else {})

    @property
    def response(self) -> Response:
        return Response(json.dumps(self.body), self.status, self.headers, "application/json")


def as_api_error(error: Exception) -> ApiError:
    match error:
        case ApiError():
            return error
        case RequestValidationError():
            found = [
                {"field": ".".join(map(str, e["loc"])), "problem": e["msg"], "type": e["type"]}
                for e in error.errors()[:10]
            ]
            code = {"missing": "MISSING_FIELD", "too_long": "BATCH_TOO_LARGE"}.get(found[0]["type"])
            return ApiError(
                400, code or "INVALID_FIELD", f"{found[0]['field']}: {found[0]['problem']}", found
            )
        case HTTPException():
            code = "NOT_FOUND" if error.status_code in (404, 405) else "INVALID_FIELD"
            return ApiError(error.status_code, code, error.detail, headers=error.headers)
        case NoSuchItemError():
            return ApiError(404, "NOT_FOUND", str(error))
        case QueueFullError():
            return ApiError(429, "QUEUE_FULL", str(error), headers={"Retry-After": "60"})
        case LedgerError():
            return ApiError(503, "UNAVAILABLE", str(error))
    return ApiError(409, "CONFLICT", str(error))


def explain_errors(app: FastAPI) -> None:
    def respond(_: Request, error: Exception) -> Response:
        return as_api_error(error).response

    for kind in (ApiError, RequestValidationError, HTTPException, SpineError):
        app.add_exception_handler(kind, respond)
