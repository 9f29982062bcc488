rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: An outcome that stays unknown fires once, and a brief one never
    interval: 1m
    input_series:
      - {series: 'refund_ledger_unknown_outcomes{instance="a"}', values: 1x5 0x14 1x30}
      - {series: 'refund_ledger_unknown_outcomes{instance="b"}', values: 1x5 0x14 1x30}
    alert_rule_test:
      - {eval_time: 16m, alertname: RefundOutcomeUnknown, exp_alerts: []}
      - eval_time: 40m
        alertname: RefundOutcomeUnknown
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: A refund was sent and the provider has not said whether it paid.}

  - name: Unpaid refunds count only while payouts are not paused
    interval: 1m
    input_series:
      - {series: 'refund_ledger_unpaid_refunds_oldest_seconds', values: 0+60x90}
      - {series: 'refund_ledger_paused', values: 1x50 0x40}
    alert_rule_test:
      - {eval_time: 45m, alertname: RefundsNotBeingPaid, exp_alerts: []}
      - eval_time: 70m
        alertname: RefundsNotBeingPaid
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: Approved refunds are not being paid.}

  - name: The sweeper stops after twenty minutes
    interval: 1m
    input_series:
      - {series: 'refund_ledger_sweeper_last_run_timestamp_seconds', values: 0+60x20 1200x30}
    alert_rule_test:
      - {eval_time: 29m, alertname: RefundSweeperSilent, exp_alerts: []}
      - eval_time: 40m
        alertname: RefundSweeperSilent
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: The sweeper has not run lately or nothing reports on it.}

  - name: Nothing reports on the sweeper
    interval: 1m
    input_series: []
    alert_rule_test:
      - {eval_time: 2m, alertname: RefundSweeperSilent, exp_alerts: []}
      - eval_time: 6m
        alertname: RefundSweeperSilent
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: The sweeper has not run lately or nothing reports on it.}

  - name: One process loses the database
    interval: 1m
    input_series:
      - {series: 'refund_ledger_database_up{instance="a"}', values: 1x20}
      - {series: 'refund_ledger_database_up{instance="b"}', values: 1x5 0x15}
    alert_rule_test:
      - {eval_time: 8m, alertname: RefundLedgerUnreachable, exp_alerts: []}
      - eval_time: 15m
        alertname: RefundLedgerUnreachable
        exp_alerts:
          - exp_labels: {severity: page, instance: b}
            exp_annotations: {summary: A process cannot read the ledger.}

  - name: A single undecryptable payload fires, and passes
    interval: 1m
    input_series:
      - {series: 'refund_ledger_undecryptable_payloads_total', values: 0x5 1x40}
    alert_rule_test:
      - {eval_time: 4m, alertname: RefundPayloadUndecryptable, exp_alerts: []}
      - eval_time: 10m
        alertname: RefundPayloadUndecryptable
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: A worker was given a payload that it has no key for.}
      - {eval_time: 30m, alertname: RefundPayloadUndecryptable, exp_alerts: []}

  - name: Two days are too long for a review, and not for goods in the post
    interval: 1m
    input_series:
      - {series: 'refund_ledger_queue_oldest_seconds{queue="review"}', values: 172800x20}
      - {series: 'refund_ledger_queue_oldest_seconds{queue="goods"}', values: 172800x20}
      - {series: 'refund_ledger_queue_oldest_seconds{queue="payout"}', values: 3600x20}
    alert_rule_test:
      - eval_time: 16m
        alertname: RefundQueueOld
        exp_alerts:
          - exp_labels: {severity: ticket, queue: review}
            exp_annotations: {summary: A customer has waited too long in the review queue.}

  - name: An exception fires until it is resolved
    interval: 1m
    input_series:
      - {series: 'refund_ledger_open_exceptions', values: 1x20 0x10}
    alert_rule_test:
      - eval_time: 16m
        alertname: RefundExceptionsOpen
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations: {summary: An exception waits for finance.}
      - {eval_time: 25m, alertname: RefundExceptionsOpen, exp_alerts: []}

  - name: One replaced workflow fires for six hours, though the process that replaced it is gone
    interval: 10m
    input_series:
      - {series: 'refund_ledger_stuck_workflow_last_ended_timestamp_seconds{instance="old"}', values: 0x2}
      - {series: 'refund_ledger_stuck_workflow_last_ended_timestamp_seconds{instance="new"}', values: _x3 1500x45}
    alert_rule_test:
      - {eval_time: 20m, alertname: RefundWorkflowStuck, exp_alerts: []}
      - eval_time: 30m
        alertname: RefundWorkflowStuck
        exp_alerts: &stuck
          - exp_labels: {severity: ticket}
            exp_annotations: {summary: A workflow was replaced because its tasks kept failing.}
      - {eval_time: 380m, alertname: RefundWorkflowStuck, exp_alerts: *stuck}
      - {eval_time: 390m, alertname: RefundWorkflowStuck, exp_alerts: []}

  - name: An unreadable stream fires until it is mended
    interval: 1m
    input_series:
      - {series: 'refund_ledger_unreadable_streams{instance="a"}', values: 0x2 1x10 0x10}
      - {series: 'refund_ledger_unreadable_streams{instance="b"}', values: 0x2 1x10 0x10}
    alert_rule_test:
      - {eval_time: 5m, alertname: RefundStreamUnreadable, exp_alerts: []}
      - eval_time: 9m
        alertname: RefundStreamUnreadable
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: The record of an order or a customer cannot be read.}
      - {eval_time: 16m, alertname: RefundStreamUnreadable, exp_alerts: []}

  - name: A pause is forgotten
    interval: 1m
    input_series:
      - {series: 'refund_ledger_paused', values: 1x70}
    alert_rule_test:
      - {eval_time: 30m, alertname: RefundPayoutsPaused, exp_alerts: []}
      - eval_time: 61m
        alertname: RefundPayoutsPaused
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations: {summary: Payouts have been paused for an hour.}

  - name: A suspension fires until autonomy resumes
    interval: 1m
    input_series:
      - {series: 'refund_ledger_autonomy_suspended', values: 1x10 0x10}
    alert_rule_test:
      - eval_time: 6m
        alertname: RefundAutonomySuspended
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations: {summary: Every refund goes to a person until the overdue audits are judged.}
      - {eval_time: 15m, alertname: RefundAutonomySuspended, exp_alerts: []}
