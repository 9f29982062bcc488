"""One shop with one order, in memory.

A test gives a past, sends a command, and expects events:

    shop = Shop()
    shop.propose(reason="checked")
    shop.sign("approve", approved=1000)
    shop.expect("CommandAccepted", ("RefundCut", {"amount": 1000}), "RefundApproved")

Every event passes through the invariants. Commands are about the latest refund unless they name another.
"""

from datetime import UTC, datetime, timedelta
from functools import reduce
from itertools import count

from ledger.domain.decisions import proposals, quotes
from ledger.domain.decisions.check_input import History
from ledger.domain.order_stream.customer_messages import verdict_of
from ledger.domain.order_stream.invariants import evolve_checked
from ledger.domain.order_stream.verdict import Verdict
from ledger.domain.orders.order_format import parse_order
from ledger.domain.orders.provider import PaymentSnapshot, ProviderRefund, Traits
from ledger.domain.payments import deadlines, provider_sync, sending
from ledger.domain.policy.rules import Policy
from ledger.domain.requests.commands import Command
from ledger.domain.requests.proposal import Confirmation, parse_inquiry
from ledger.domain.review import signed_commands
from ledger.domain.shop_updates.order_versions import record_order
from ledger.domain.streams import administration, customer
from ledger.domain.streams.administration import Administration, Context, PolicyPublished, Signer
from refund_ledger.providers.stripe.gateway import StripeProvider
from tests.domain.samples import items, order, policy

NOW = datetime(2026, 12, 10, 12, tzinfo=UTC)


class Shop:
    def __init__(self, data=None, **rules):
        self.now = NOW
        self.admin = Administration("shop")
        self.customer = customer.Customer()
        self.history = History()
        self.state = self.refund_id = None
        self.stream, self.events, self.customer_events = [], [], []
        self._numbers = count(1)
        self.publish(**rules)
        self.record(data or order())

    # What a test looks at

    @property
    def context(self):
        return Context(self.admin, self.now, frozenset({"stripe"}))

    @property
    def refund(self):
        return self.state.refunds[self.refund_id]

    @property
    def verdict(self):
        return verdict_of(self.state, self.refund_id, self.context.policy)

    @property
    def balance(self):
        """Held, refunded and refundable."""
        return self.state.balance.held, self.state.balance.refunded, self.state.balance.refundable

    @property
    def had(self):
        """What the customer has had at least, and how much more it could be."""
        return self.state.balance.refunded, self.state.balance.in_doubt

    def expect(self, *expected):
        """What the last command added to the order's stream: each a name, or a name and some fields."""
        wanted = [(each, {}) if isinstance(each, str) else each for each in expected]
        names = [type(event).__name__ for event in self.events]
        assert names == [name for name, _ in wanted], f"got {names}"
        for event, (name, fields) in zip(self.events, wanted, strict=True):
            actual = {field: getattr(event, field) for field in fields}
            assert actual == fields, f"{name} has {actual}"

    # The shop and its clock

    def given(self, events):
        self.state = reduce(evolve_checked, events, self.state)
        self.events = list(events)
        self.stream += events

    def wait(self, **duration):
        self.now += timedelta(**duration)

    def publish(self, **rules):
        version, published = len(self.admin.policies), Policy.model_validate(policy(**rules))
        self.administer([PolicyPublished(at=self.now, policy_version=version, policy=published, source="")])

    def administer(self, events):
        self.admin = reduce(administration.evolve, events, self.admin)

    def pause(self):
        self.administer(administration.pause(self.admin, self.now))

    def record(self, data, keep_terms=False):
        record = parse_order(data)
        news = record.model_dump(include={"updated_at", "refunded_total"}) | {"keep_terms": keep_terms}
        self.given(record_order(self.state, record.order, record.refunds, None, self.now, **news))

    def advance(self):
        self.given(deadlines.advance(self.state, self.refund_id, self.context))

    # The agent. Unless told otherwise, Ann asks for one damaged mug.

    def propose(self, request_id=None, **fields):
        state, requester, request = self._ask(request_id or f"chat-{next(self._numbers)}", fields)
        return self._answer(proposals.propose(state, requester, request, "workflow", self.context))

    def quote(self, **fields):
        decision = quotes.quote(*self._ask(f"qt_{next(self._numbers)}", fields), self.context)
        self._save(decision)
        return decision.quote

    def confirm(self, quote_id, customer_id="ann", **fields):
        confirmation = Confirmation(quote_id=quote_id, customer_id=customer_id, **fields)
        requester = proposals.Requester(customer_id, "1001", self.customer, self.history)
        return self._answer(quotes.confirm(self.state, requester, confirmation, "workflow", self.context))

    def _ask(self, request_id, fields):
        usual = {"order_id": "1001", "customer_id": "ann", "reason": "damaged", "items": items(mug=1)}
        inquiry = parse_inquiry(usual | fields)
        requester = proposals.Requester(inquiry.customer_id, inquiry.order_id, self.customer, self.history)
        state = self.state if inquiry.order_id == self.state.order.order_id else None
        return state, requester, inquiry.as_request(request_id, self.context.policy, None)

    def _save(self, decision):
        self.customer_events = list(decision.customer_events)
        self.customer = reduce(customer.evolve, decision.customer_events, self.customer)
        self.given(decision.order_events)

    def _answer(self, decision):
        self._save(decision)
        if isinstance(decision.answer, Verdict):
            return decision.answer
        self.refund_id = decision.answer
        return self.verdict

    # People

    def token(self, action, role="senior", revoked=False, **fields):
        """Good for an hour, and signed for the refund's amount as it is now."""
        usual = {"action": action, "refund_id": self.refund_id, "amount": self.refund.amount}
        signer, expires_at = Signer("sam", role, "key", revoked), self.now + timedelta(hours=1)
        return signed_commands.Token(
            f"token-{next(self._numbers)}", signer, expires_at, Command(**usual | fields)
        )

    def present(self, token):
        """The code of the refusal, or None."""
        outcome, events = signed_commands.present(self.state, self.refund_id, token, self.context)
        self.given(events)
        return outcome.refusal

    def sign(self, action, refund_id=None, **fields):
        self.refund_id = refund_id or self.refund_id
        return self.present(self.token(action, **fields))

    def rule(self, record, answer, *same_as, refund_id=None, **fields):
        return self.sign("answer", refund_id, record=record, answer=answer, same_as=same_as, **fields)

    # The provider. Legs are numbered from 1.

    def leg(self, number=1):
        return self.refund.legs[number - 1]

    def claim(self, leg=1):
        self.given(sending.claim(self.state, self.refund_id, self.leg(leg).plan.leg_id, self.context))

    def answer(self, answer, leg=1):
        leg_id = self.leg(leg).plan.leg_id
        self.given(sending.record_answer(self.state, self.refund_id, leg_id, answer, self.context))

    def receipt(self, status="succeeded", leg=1, **fields):
        plan = self.leg(leg).plan
        ours = {"reference": f"re_{plan.leg_id}", "ledger_id": "shop", "leg_id": plan.leg_id}
        return ProviderRefund(**ours | {"amount": plan.amount, "status": status, "created_at": NOW} | fields)

    def pay(self, leg=1):
        self.claim(leg)
        self.answer(self.receipt(leg=leg), leg)

    def read(self, *refunds, started_at=None, **fields):
        payment = self.state.order.payments[0]
        usual = {"payment": payment.reference, "currency": "USD", "captured": payment.captured}
        if self.state.payment(fields.get("payment", payment.reference)).provider == "stripe":
            usual["traits"] = Traits() if fields.get("via") else StripeProvider.traits
        reading = PaymentSnapshot(**usual | fields, refunds=refunds)
        self.given(provider_sync.record_snapshot(self.state, reading, started_at or self.now, self.context))
