"""A world whose order is paid through Shopify, PayPal or WooCommerce, by the real connector."""

import json
from contextlib import contextmanager
from unittest.mock import patch

import httpx2

from activities.payout import Payer
from ledger.domain.common.errors import BadInput, Unavailable
from ledger.domain.shop_updates.order_versions import record_order
from refund_ledger.runtime.connections import SHOPS, connection, shop_of
from refund_ledger.runtime.loopback import ConnectionDropped
from refund_ledger.settings import Settings
from tests.simulation.world import World, pause_at
from tests.support.services import SERVICES


class Network(httpx2.BaseTransport):
    def __init__(self, service):
        self._service = service

    def handle_request(self, request):
        call = request.method, request.url.raw_path.decode(), request.read().decode()
        kind = self._service.kind_of(*call)
        if kind != "token":  # Shopify's client holds a lock while it fetches one.
            pause_at("send" if kind == "send" else "read")
        try:
            reply = self._service.handle(*call[:2], request.headers, call[2])
        except ConnectionDropped:
            raise httpx2.ReadTimeout("no reply") from None
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        return httpx2.Response(reply.status, headers=reply.headers, content=body)


@contextmanager
def _clients_reaching(service):
    http = httpx2.Client(transport=Network(service))
    with patch("activities.http_call.httpx2.Client", lambda **options: http):
        yield


class ConnectedWorld(World):
    lines, customer = ("1", "2"), "1001"

    def __init__(self, seed, name):
        self._name, self._shop = name, None
        super().__init__(seed, with_endpoint=False)

    def _connect(self, with_endpoint):
        self.service = SERVICES[self._name](self.random, self.clock)
        # A request's own time limit is kept by `time_passes`, and not by the machine's clock.
        patience = {"provider_timeout_seconds": 3_600, "order_source_timeout_seconds": 30}
        settings = Settings(**self.service.settings("http://127.0.0.1:1"), **patience)
        with _clients_reaching(self.service):
            self.providers = connection(self._name, settings).providers(settings)
            self._shop = shop_of(settings) if self._name in SHOPS else None
        record = self.service.add_order(1001, [1500, 2000]) or self._shop.order("1001")
        self.traits, self.has_credit = settings.traits, "store_credit" in self.service.methods
        self.routes = [
            (payment.reference, via) for payment in record.payments for via in self.service.methods
        ]
        self.payer = Payer(self, self.providers, self._refresh)
        return record

    def _refresh(self, order_id):
        if self._shop is None:
            return "current"
        try:
            record = self._shop.order(order_id)
        except (Unavailable, BadInput):
            return "unreachable"
        self.change(
            order_id,
            lambda state, context: record_order(
                state,
                record.order,
                record.refunds,
                None,
                context.now,
                updated_at=record.updated_at,
                keep_terms=True,
            ),
        )
        return "current"

    def finish_what_is_running(self):
        self.service.finish_running()

    def sent(self):
        return self.service.sent()
