"""The public import path of an order's events."""

from ledger.domain.order_stream.events import *  # noqa: F403
from ledger.domain.order_stream.retired_events import *  # noqa: F403
