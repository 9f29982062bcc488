"""What this process has done. Every label's value comes from the code or the settings."""

from typing import get_args

from prometheus_client import Counter, Histogram

from ledger.domain.order_stream.refund import Tier

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)

VERDICTS = Counter("refund_ledger_verdicts", "Verdicts on agents' proposals.", ["tier"])
VERDICT_SECONDS = Histogram("refund_ledger_verdict_seconds", "Time to judge and save one.", buckets=_SECONDS)
PAYMENT_ATTEMPTS = Counter(
    "refund_ledger_payment_attempts", "Sends, and reads that prevented one.", ["provider", "outcome"]
)
SEND_SECONDS = Histogram(
    "refund_ledger_send_seconds", "Time until a send is answered or given up.", ["provider"], buckets=_SECONDS
)
UNDECRYPTABLE = Counter("refund_ledger_undecryptable_payloads", "Payloads that no key here could decrypt.")

# A series that starts at 1 shows no increase.
VERDICTS_BY_TIER = {tier: VERDICTS.labels(tier) for tier in get_args(Tier)}
