# Every process reports the same gauges, hence `max`. docs/guides/operator/runbook.md says what to do about each alert.
groups:
  - name: refund-ledger
    rules:
      - alert: RefundOutcomeUnknown
        expr: max(refund_ledger_unknown_outcomes) > 0
        for: 15m
        labels: {severity: page}
        annotations: {summary: A refund was sent and the provider has not said whether it paid.}

      - alert: RefundsNotBeingPaid
        expr: max(refund_ledger_unpaid_refunds_oldest_seconds) > 15 * 60 and max(refund_ledger_paused) == 0
        for: 15m
        labels: {severity: page}
        annotations: {summary: Approved refunds are not being paid.}

      - alert: RefundSweeperSilent
        expr: >-
          time() - max(refund_ledger_sweeper_last_run_timestamp_seconds) > 10 * 60
          or absent(refund_ledger_sweeper_last_run_timestamp_seconds)
        for: 5m
        labels: {severity: page}
        annotations: {summary: The sweeper has not run lately or nothing reports on it.}

      - alert: RefundWorkflowStuck
        expr: time() - (max(refund_ledger_stuck_workflow_last_ended_timestamp_seconds) > 0) < 6 * 3600
        labels: {severity: ticket}
        annotations: {summary: A workflow was replaced because its tasks kept failing.}

      - alert: RefundLedgerUnreachable
        expr: refund_ledger_database_up == 0
        for: 5m
        labels: {severity: page}
        annotations: {summary: A process cannot read the ledger.}

      - alert: RefundStreamUnreadable
        expr: max(refund_ledger_unreadable_streams) > 0
        for: 5m
        labels: {severity: page}
        annotations: {summary: The record of an order or a customer cannot be read.}

      - alert: RefundPayloadUndecryptable
        expr: sum(increase(refund_ledger_undecryptable_payloads_total[15m])) > 0
        labels: {severity: page}
        annotations: {summary: A worker was given a payload that it has no key for.}

      - alert: RefundQueueOld
        expr: >-
          max by (queue) (refund_ledger_queue_oldest_seconds{queue!="goods"}) > 24 * 3600
          or max by (queue) (refund_ledger_queue_oldest_seconds{queue="goods"}) > 30 * 24 * 3600
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: "A customer has waited too long in the {{ $labels.queue }} queue."}

      - alert: RefundExceptionsOpen
        expr: max(refund_ledger_open_exceptions) > 0
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: An exception waits for finance.}

      - alert: RefundPayoutsPaused
        expr: max(refund_ledger_paused) == 1
        for: 1h
        labels: {severity: ticket}
        annotations: {summary: Payouts have been paused for an hour.}

      - alert: RefundAutonomySuspended
        expr: max(refund_ledger_autonomy_suspended) == 1
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: Every refund goes to a person until the overdue audits are judged.}
