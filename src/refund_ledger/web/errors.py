"""Every HTTP error has the shape of a tool's failure."""

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from ledger.domain.common.errors import BadInput, NotFound, Refused, Unavailable
from ledger.domain.policy.messages import Wording
from refund_ledger.tools.results import UNAVAILABLE, Failure

_CODES = {401: "unauthorized", 413: "too_large"}


def answer_as_data(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    def refused(request: Request, error: HTTPException) -> JSONResponse:
        if error.status_code == 400:
            failure = Failure.of_arguments(error.detail, Wording())
        elif error.status_code == 403:
            failure = Failure(error="forbidden", message=error.detail, hint="Use a key whose role allows it.")
        else:
            failure = Failure.of(_CODES.get(error.status_code, "unknown_route"), error.detail)
        return JSONResponse(failure.model_dump(), error.status_code, error.headers)

    @app.exception_handler(BadInput)
    def malformed(request: Request, error: BadInput) -> JSONResponse:
        return JSONResponse(Failure.of_arguments(str(error), Wording()).model_dump(), 422)

    @app.exception_handler(NotFound)
    def unknown(request: Request, error: NotFound) -> JSONResponse:
        return JSONResponse(Failure.of("not_found", str(error)).model_dump(), 404)

    @app.exception_handler(Refused)
    def not_allowed(request: Request, error: Refused) -> JSONResponse:
        return JSONResponse(Failure.of("refused", error.message).model_dump(), 409)

    @app.exception_handler(Unavailable)
    def unavailable(request: Request, error: Unavailable) -> JSONResponse:
        return JSONResponse(UNAVAILABLE.model_dump(), 503)
