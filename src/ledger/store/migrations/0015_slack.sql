-- Slack's working memory. None of it is part of the record.

-- `seal` is made with Slack's key, which the database never sees.
CREATE TABLE ledger.slack_enrolments (
    workspace text NOT NULL,
    member    text NOT NULL,
    name      text NOT NULL,
    seal      text NOT NULL,
    PRIMARY KEY (workspace, member)
);

-- `token` is the signed command, and is kept only until the ledger has judged it.
CREATE TABLE ledger.slack_clicks (
    click_id   text PRIMARY KEY,
    refund_id  text NOT NULL,
    member     text NOT NULL,
    token      text,
    refusal    text,
    step       text NOT NULL DEFAULT 'decide',
    attempts   integer NOT NULL DEFAULT 0,
    created_at timestamptz NOT NULL DEFAULT now(),
    due_at     timestamptz DEFAULT now()
);
CREATE INDEX ON ledger.slack_clicks (step, due_at) WHERE due_at IS NOT NULL;

-- `heads` says which versions of the streams the message was drawn from. It holds none of the message's text.
CREATE TABLE ledger.slack_messages (
    refund_id  text PRIMARY KEY,
    channel    text,
    ts         text,
    queue      text,
    digest     text,
    heads      text,
    is_settled boolean NOT NULL DEFAULT false,
    attempts   integer NOT NULL DEFAULT 0,
    changed_at timestamptz NOT NULL DEFAULT now(),
    due_at     timestamptz DEFAULT now()
);
CREATE INDEX ON ledger.slack_messages (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ON ledger.slack_messages (refund_id) WHERE NOT is_settled;
