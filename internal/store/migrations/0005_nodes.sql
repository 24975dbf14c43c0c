CREATE TABLE nodes (
    id TEXT PRIMARY KEY,
    body TEXT NOT NULL
);

CREATE TABLE node_codes (
    hash TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL
);

CREATE TABLE node_work (
    id TEXT PRIMARY KEY,
    node_id TEXT NOT NULL,
    stage BIGINT NOT NULL,
    position BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    body TEXT NOT NULL,
    payload TEXT NOT NULL
);

CREATE INDEX node_work_stage ON node_work (stage, node_id);
