from contextlib import ExitStack

import httpx2
import pytest

from refund_ledger.sandbox.servers import free_port


@pytest.fixture
def no_temporal(shop, configure):
    configure(temporal_address=f"127.0.0.1:{free_port()}")


@pytest.fixture
def http_as(shop, web):
    """A client that sends the host token of a key with this role. Name it after `worker` or `no_temporal`."""
    with ExitStack() as stack:

        def connect(role, name=None):
            headers = {"Authorization": f"Bearer {shop.key(name or role, role).host_token()}"}
            # Plain HTTP on loopback: loading certificates would take longer than the request.
            return stack.enter_context(httpx2.Client(base_url=web, headers=headers, timeout=30, verify=False))

        yield connect
