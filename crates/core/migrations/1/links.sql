CREATE TABLE domains (
    host TEXT NOT NULL PRIMARY KEY,
    workspace_id INTEGER NOT NULL,
    created_at INTEGER NOT NULL
);
CREATE INDEX domains_by_workspace ON domains (workspace_id);

CREATE TABLE links (
    -- The workspace's id, then 40 bits of its link count, so the table is in page order without an index.
    id INTEGER PRIMARY KEY,
    -- 0 live, 1 deleted, 2 taken down. A row stays for good, to keep its slug from other workspaces.
    state INTEGER NOT NULL DEFAULT 0,
    -- Empty for the server's own origin.
    domain TEXT NOT NULL,
    slug TEXT NOT NULL,
    forward_query INTEGER NOT NULL,
    expires_at INTEGER,
    created_at INTEGER NOT NULL,
    imported_clicks INTEGER NOT NULL,
    -- Of the workspace and external_id. Indexing 8 bytes keeps large imports fast; the workspace's lock keeps ids unique.
    external_hash INTEGER,
    external_id TEXT,
    title TEXT,
    -- One per line.
    tags TEXT,
    url TEXT NOT NULL
);
CREATE UNIQUE INDEX links_by_slug ON links (slug, domain);
CREATE INDEX links_by_external_hash ON links (external_hash) WHERE external_hash IS NOT NULL;

CREATE TABLE link_tags (
    tag TEXT NOT NULL,
    link_id INTEGER NOT NULL,
    PRIMARY KEY (tag, link_id)
) WITHOUT ROWID;

CREATE TABLE idempotency_keys (
    workspace_id INTEGER NOT NULL,
    is_bulk INTEGER NOT NULL,
    name TEXT NOT NULL,
    body_hash BLOB NOT NULL,
    created_at INTEGER NOT NULL,
    -- Nine bytes a row: what became of it, and its link's id.
    verdicts BLOB NOT NULL,
    PRIMARY KEY (workspace_id, is_bulk, name)
);
CREATE INDEX idempotency_keys_by_age ON idempotency_keys (created_at);

-- Deleted workspaces whose links are still being erased, from the newest down.
CREATE TABLE erasures (
    workspace_id INTEGER PRIMARY KEY,
    links_left INTEGER NOT NULL
);
