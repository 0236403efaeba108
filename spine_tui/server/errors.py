"""Every refusal is `{error, code, details?}`."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fastapi import FastAPI, Response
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


@dataclass(eq=False)
class ApiError(SpineError):
    status: int
    code: str
    text: str
    details: Any = None
    headers: Mapping[str, str] | None = None

    @property
    def body(self) -> dict[str, Any]:
        error = Error(error=self.text, code=self.code, details=self.details)
        return error.model_dump(exclude_none=True)

    @property
    def response(self) -> Response:
        return Response(json.dumps(self.body), self.status, self.headers, "application/json")


def rate_limited(text: str, seconds: float, code: str = "RATE_LIMITED") -> ApiError:
    return ApiError(429, code, text, headers={"Retry-After": str(max(1, math.ceil(seconds)))})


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
            text = f"{found[0]['field']}: {found[0]['problem']}"
            return ApiError(400, code or "INVALID_FIELD", text, found)
        case HTTPException():
            code = "NOT_FOUND" if error.status_code in (404, 405) else "INVALID_FIELD"
            return ApiError(error.status_code, code, error.detail, headers=error.headers)
        case NoSuchItemError():
            return ApiError(404, "NOT_FOUND", str(error))
        case QueueFullError():
            return rate_limited(str(error), 60, "QUEUE_FULL")
        case LedgerError():
            return ApiError(503, "UNAVAILABLE", str(error))
    return ApiError(409, "CONFLICT", str(error))


def explain_errors(app: FastAPI) -> None:
    for kind in (RequestValidationError, HTTPException, SpineError):
        app.add_exception_handler(kind, lambda _, error: as_api_error(error).response)
