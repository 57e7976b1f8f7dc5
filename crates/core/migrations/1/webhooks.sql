CREATE TABLE webhooks (
    id INTEGER PRIMARY KEY,
    workspace_id INTEGER NOT NULL,
    url TEXT NOT NULL,
    secret BLOB NOT NULL,
    event_types INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    disabled_at INTEGER,
    -- Numbers its outbox rows and its deliveries.
    last_position INTEGER NOT NULL DEFAULT 0,
    outbox_events INTEGER NOT NULL DEFAULT 0,
    outbox_bytes INTEGER NOT NULL DEFAULT 0,
    dropped INTEGER NOT NULL DEFAULT 0,
    failures_in_a_row INTEGER NOT NULL DEFAULT 0,
    -- When there is next something to send, or null.
    due_at INTEGER,
    -- Nothing is sent before this: a node is sending, or the receiver is being given a rest.
    held_until INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX webhooks_by_workspace ON webhooks (workspace_id);
CREATE INDEX webhooks_by_due_time ON webhooks (due_at) WHERE due_at IS NOT NULL;

-- Events that are in no delivery yet. A row holds those of one cause, as JSON objects joined by commas.
CREATE TABLE outbox (
    webhook_id INTEGER NOT NULL,
    event_type TEXT NOT NULL,
    position INTEGER NOT NULL,
    events INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (webhook_id, event_type, position)
);

CREATE TABLE deliveries (
    id INTEGER PRIMARY KEY,
    webhook_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    event_type TEXT NOT NULL,
    events INTEGER NOT NULL,
    -- 0 pending, 1 delivered, 2 failed.
    status INTEGER NOT NULL DEFAULT 0,
    attempts INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL,
    last_attempt_at INTEGER,
    next_attempt_at INTEGER,
    last_status INTEGER,
    last_error TEXT,
    body TEXT NOT NULL
);
CREATE INDEX deliveries_by_webhook ON deliveries (webhook_id, status, position);
