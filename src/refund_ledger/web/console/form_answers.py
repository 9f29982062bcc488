"""The three answers to a form: it is done, it is refused, or it must be confirmed first.

The console's script sends a form itself and asks for JSON, so the page stays as it was typed, even
while the database is down. Without the script, each answer is a page.
"""

from dataclasses import dataclass

from fastapi import Request, Response
from fastapi.responses import JSONResponse, RedirectResponse

from refund_ledger.web.console.rendering import render

# Every form of a page has this field. A yes is the same form, with the question's digest in it.
ASK, UNASKED = "ask", "yes"


@dataclass
class Unconfirmed(Exception):
    question: str
    button: str
    yes: dict[str, str]  # the form that says yes


def is_from_script(request: Request) -> bool:
    return request.headers.get("accept") == "application/json"


def done(request: Request, address: str) -> Response:
    return JSONResponse({"go": address}) if is_from_script(request) else RedirectResponse(address, 303)


def refused(request: Request, status: int, message: str) -> Response:
    if is_from_script(request):
        return JSONResponse({"problem": message}, status)
    return render(request, "error.html", status, message=message, is_form=request.method == "POST")


def ask(request: Request, unconfirmed: Unconfirmed) -> Response:
    question, button = unconfirmed.question, unconfirmed.button
    if is_from_script(request):
        return JSONResponse({"question": question, "button": button, ASK: unconfirmed.yes[ASK]})
    return render(request, "confirm.html", 200, question=question, button=button, fields=unconfirmed.yes)
