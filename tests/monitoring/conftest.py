import io
import json
import logging

import pytest

from refund_ledger.monitoring.logs import OUR_PACKAGES, Formatter


class Log(io.StringIO):
    def lines(self, **wanted):
        lines = map(json.loads, self.getvalue().splitlines())
        return [line for line in lines if wanted.items() <= line.items()]


@pytest.fixture
def log(caplog):
    """What a service in this process would write."""
    for package in OUR_PACKAGES:
        caplog.set_level(logging.INFO, package)
    handler = logging.StreamHandler(written := Log())
    handler.setFormatter(Formatter(as_json=True))
    logging.root.addHandler(handler)
    yield written
    logging.root.removeHandler(handler)
