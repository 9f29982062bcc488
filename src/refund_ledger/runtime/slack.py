"""Slack is an extra, so its SDK is imported only if it is set up."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from ledger.domain.common.errors import BadInput
from ledger.services import Ledger
from refund_ledger.runtime.waker import Waker
from refund_ledger.settings import SLACK_SETTINGS, Settings

if TYPE_CHECKING:
    from refund_ledger.slack.connection import Slack


def slack_of(ledger: Ledger, settings: Settings, waker: Waker) -> "Slack | None":
    missing = [f"REFUND_LEDGER_{name.upper()}" for name in SLACK_SETTINGS if not getattr(settings, name)]
    if len(missing) == len(SLACK_SETTINGS):
        return None
    if missing:
        raise BadInput(f"Slack also needs {' and '.join(missing)}.")
    if find_spec("slack_bolt") is None:
        raise BadInput("Slack needs its extra: pip install 'refund-ledger[slack]'.")
    from refund_ledger.slack.connection import Slack

    return Slack(ledger, settings, waker)
