"""The simulator's two faces: Stripe's API, and the controls that stand for staff, banks and time."""

import pickle
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeVar, cast

from refund_ledger.runtime.loopback import ConnectionDropped, Reply

from . import captures, disputes, payments, reads, refunds, reports, writes
from .faults import READ_FAULTS, SERVER_ERROR, TURNED_AWAY, Fault, FaultQueue
from .params import Params
from .store import Kind, Store
from .wire import Json, Refused, Request

T = TypeVar("T")


class Simulator:
    """Stripe's refund API with a memory. Thread-safe; with `path`, its state survives restarts."""

    def __init__(self, path: Path | None = None, clock: Callable[[], float] = time.time) -> None:
        self.on_event: Callable[[Json], None] | None = None
        self.choose_fault: Callable[[str], Fault | None] | None = None
        self.requests: Counter[str] = Counter()
        self._store = Store(path, clock)
        self._faults = {"GET": FaultQueue(), "POST": FaultQueue()}
        self._lock = threading.Lock()

    def close(self) -> None:
        with self._lock:
            self._store.close()

    def handle(self, method: str, url: str, headers: Mapping[str, str], body: str = "") -> Reply:
        """Answer one API call, or raise ConnectionDropped."""
        request = Request.parse(method, url, headers, body)
        with self._lock:
            self.requests[request.method] += 1
        reply = self._answer(request)
        return Reply(reply.status, _copy(reply.body), dict(reply.headers))

    def inject(self, *faults: Fault, payment: str | None = None) -> None:
        """Queue one fault for each of the next refund requests."""
        with self._lock:
            self._faults["POST"].add(faults, payment)

    def inject_on_reads(self, *faults: Fault, payment: str | None = None) -> None:
        """Queue one fault for each of the next reads."""
        if not READ_FAULTS.issuperset(faults):
            raise ValueError(f"A read can only suffer {', '.join(sorted(READ_FAULTS))}.")
        with self._lock:
            self._faults["GET"].add(faults, payment)

    def add_payment(
        self,
        reference: str,
        amount: int,
        currency: str,
        *,
        captured: int | None = None,
        account: str | None = None,
    ) -> Json:
        """Make or update a payment: a bare charge for `ch_…` and `py_…`, otherwise a PaymentIntent."""
        return self._control(
            lambda store: payments.add_payment(store, reference, amount, currency, captured, account)
        )

    def add_payments(self, batch: Iterable[Mapping[str, Any]]) -> None:
        """Add all or none. Each item holds the arguments of `add_payment`."""
        self._transact(lambda store: [payments.add_payment(store, **payment) for payment in batch])

    def capture(self, reference: str, amount: int, *, refund_the_rest: bool = False) -> Json:
        """End an authorisation. API versions before 2025-03-31 made a Refund of what was not captured."""
        return self._control(
            lambda store: captures.capture(
                store, payments.charge_of(store, reference), amount, refund_the_rest
            )
        )

    def move_charge(self, reference: str, status: str) -> Json:
        return self._control(
            lambda store: captures.move_charge(store, payments.charge_of(store, reference), status)
        )

    def refunds(self, reference: str | None = None) -> list[Json]:
        """The refunds of one payment, or of all accounts, oldest first."""
        if reference is None:
            return self._control(lambda store: [row.body for row in store.rows[Kind.REFUND].values()])
        return self._control(lambda store: store.of_charge(Kind.REFUND, payments.charge_of(store, reference)))

    def balance_report(
        self,
        account: str | None = None,
        columns: Sequence[str] = reports.DEFAULT,
        settle_in: tuple[str, Decimal] | None = None,
    ) -> str:
        """An account's refunds as the itemized balance report. `settle_in` is a currency and its rate."""
        return self._transact(lambda store: reports.balance_report(store, account, columns, settle_in))

    def refund_in_dashboard(
        self, reference: str, amount: int, metadata: Mapping[str, str] | None = None
    ) -> Json:
        checked = writes.checked_amount(amount), writes.checked_metadata(dict(metadata or {}))
        return self._control(
            lambda store: refunds.create_refund(store, payments.charge_of(store, reference), *checked)
        )

    def move_refund(self, refund_id: str, status: str, failure_reason: str | None = None) -> Json:
        return self._control(lambda store: refunds.move_refund(store, refund_id, status, failure_reason))

    def open_dispute(self, reference: str, amount: int | None = None, status: str = "needs_response") -> Json:
        return self._control(
            lambda store: disputes.open_dispute(store, payments.charge_of(store, reference), amount, status)
        )

    def move_dispute(self, dispute_id: str, status: str) -> Json:
        return self._control(lambda store: disputes.move_dispute(store, dispute_id, status))

    def warn_of_fraud(self, reference: str) -> Json:
        return self._control(
            lambda store: disputes.warn_of_fraud(store, payments.charge_of(store, reference))
        )

    def prune_keys(self) -> None:
        """Forget the idempotency keys that are 24 hours old or more."""
        self._transact(writes.prune_keys)

    def complete_stored_errors(self) -> list[Json]:
        """Give each request that a stored 500 cut short its one late run; return the refunds made."""
        return self._control(writes.complete_stored_errors)

    def _answer(self, request: Request) -> Reply:
        if not request.authorization.startswith(("Bearer sk_test_", "Bearer rk_test_")):
            return TURNED_AWAY[Fault.UNAUTHORIZED]
        if request.method != "GET" and (request.method, request.path) != ("POST", "/v1/refunds"):
            return reads.unknown_route(request).reply
        try:
            params = Params(request.form)
        except Refused as refusal:
            return refusal.reply

        fault = self._next_fault(request, params)
        if fault is Fault.DROP_REQUEST:
            raise ConnectionDropped("The request was dropped.")
        if fault in TURNED_AWAY:
            return TURNED_AWAY[fault]
        reply = self._transact(lambda store: _route(store, request, params, fault))
        if fault is Fault.LOSE_REPLY:
            raise ConnectionDropped("The reply was lost.")
        return reply

    def _next_fault(self, request: Request, params: Params) -> Fault | None:
        with self._lock:
            queue = self._faults[request.method]
            if queue and (fault := queue.take(self._payment_references(request, params))):
                return fault
        # Outside the lock, so that the chooser may use the controls between two calls of the client.
        choose = self.choose_fault
        fault = choose(request.method) if choose else None
        return fault if request.method == "POST" or fault in READ_FAULTS else None

    def _payment_references(self, request: Request, params: Params) -> set[str]:
        """Every name of the payment that a request is about."""
        given = params.values.get("charge") or params.values.get("payment_intent")
        named = given if isinstance(given, str) else request.path.rpartition("/")[2]
        if refund := self._store.rows[Kind.REFUND].get(named):
            named = refund.body["charge"]
        charge = payments.find_charge(self._store, named)
        return {named} if charge is None else {charge.body["id"], charge.body["payment_intent"] or named}

    def _control(self, work: Callable[[Store], T]) -> T:
        return _copy(self._transact(work))

    def _transact(self, work: Callable[[Store], T]) -> T:
        """The one path to the state: lock, commit or roll back, then announce."""
        with self._lock:
            try:
                result = work(self._store)
                events = self._store.commit()
            except BaseException:
                self._store.roll_back()
                raise
        # Outside the lock: a listener's first move is usually to read the refund back.
        if listener := self.on_event:
            for event in events:
                listener(_copy(event))
        return result


def _route(store: Store, request: Request, params: Params, fault: Fault | None) -> Reply:
    try:
        if request.method == "POST":
            return writes.post_refund(store, request, params, fault)
        if fault is Fault.STORE_500:
            return Reply(SERVER_ERROR.status, SERVER_ERROR.body)
        return Reply(200, reads.get(store, request, params))
    except Refused as refusal:
        return refusal.reply


def _copy(value: T) -> T:
    """Callers may change what they get. On plain data, pickling is much faster than deepcopy."""
    return cast(T, pickle.loads(pickle.dumps(value)))
