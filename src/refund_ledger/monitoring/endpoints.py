"""/healthz and /readyz, which any port may serve, and /metrics, which only the monitor's port does."""

from fastapi import APIRouter, FastAPI, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, REGISTRY, generate_latest

from refund_ledger.monitoring.gauges import LedgerGauges
from refund_ledger.monitoring.health import Health


def probes(health: Health) -> APIRouter:
    routes = APIRouter(include_in_schema=False)

    @routes.get("/healthz")
    async def alive() -> Response:
        return _answer([health.cause_of_death] if health.cause_of_death else [])

    @routes.get("/readyz")
    async def ready() -> Response:
        return _answer(await health.why_not_ready())

    return routes


def create_monitor(health: Health) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.include_router(probes(health))

    @app.get("/metrics")
    def metrics() -> Response:
        gauges = generate_latest(LedgerGauges(health.store)) if health.store else b""
        return Response(generate_latest(REGISTRY) + gauges, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return app


def _answer(problems: list[str]) -> Response:
    body = {"ok": not problems, "problems": problems}
    return JSONResponse(body, 503 if problems else 200, {"Cache-Control": "no-store"})
