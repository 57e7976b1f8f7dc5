CREATE TABLE installation (
    -- Workspace ids are never reused, since a deleted workspace's slugs stay its own.
    last_workspace_id INTEGER NOT NULL,
    admin_token_hash BLOB
);

CREATE TABLE plans (
    name TEXT NOT NULL PRIMARY KEY,
    position INTEGER NOT NULL,
    definition TEXT NOT NULL
);

CREATE TABLE workspaces (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    plan TEXT NOT NULL,
    suspended INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL,
    links_ever INTEGER NOT NULL DEFAULT 0,
    -- Months since the year 0: the month that month_links counts, and the last that raised allowance.low.
    month INTEGER NOT NULL DEFAULT 0,
    month_links INTEGER NOT NULL DEFAULT 0,
    warned_month INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE keys (
    id INTEGER PRIMARY KEY,
    workspace_id INTEGER NOT NULL,
    name TEXT NOT NULL,
    prefix TEXT NOT NULL,
    scopes INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER,
    revoked_at INTEGER,
    secret_hash BLOB NOT NULL UNIQUE,
    old_secret_hash BLOB UNIQUE,
    old_secret_until INTEGER,
    budget_warned_at INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX keys_by_workspace ON keys (workspace_id);

CREATE TABLE console_sessions (
    token_hash BLOB NOT NULL PRIMARY KEY,
    expires_at INTEGER NOT NULL
);
