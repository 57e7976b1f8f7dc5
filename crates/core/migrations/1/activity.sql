-- A subject is a link's id, or a workspace's link number 0 for the sum of its links.
CREATE TABLE click_totals (
    subject INTEGER PRIMARY KEY,
    first_day INTEGER NOT NULL,
    people INTEGER NOT NULL
);

-- The day comes first so that a batch touches few pages, however long the history is.
CREATE TABLE click_days (
    day INTEGER NOT NULL,
    subject INTEGER NOT NULL,
    tally TEXT NOT NULL,
    PRIMARY KEY (day, subject)
) WITHOUT ROWID;

CREATE TABLE usage_hours (
    workspace_id INTEGER NOT NULL,
    hour INTEGER NOT NULL,
    key_id INTEGER NOT NULL,
    requests INTEGER NOT NULL,
    refusals INTEGER NOT NULL,
    peak_millionths INTEGER NOT NULL,
    PRIMARY KEY (workspace_id, hour, key_id)
) WITHOUT ROWID;

-- Each process's last stored batch of counts, so that one whose commit went unconfirmed is not added twice.
CREATE TABLE stored_batches (
    process INTEGER PRIMARY KEY,
    batch INTEGER NOT NULL,
    stored_at INTEGER NOT NULL
);
