-- The audience is who may recall a memory. Terms are its words as they are indexed; see terms.go.
CREATE TABLE memories (
    id       BIGINT PRIMARY KEY,
    audience TEXT NOT NULL,
    scope    TEXT NOT NULL,
    saved_at BIGINT NOT NULL,
    body     TEXT NOT NULL,
    terms    TEXT NOT NULL,
    lexemes  TSVECTOR GENERATED ALWAYS AS (array_to_tsvector(string_to_array(terms, ' '))) STORED
);
CREATE INDEX memories_shelf ON memories (audience, scope, id);
-- Every search would read through a list of pending entries.
CREATE INDEX memory_index ON memories USING gin (lexemes) WITH (fastupdate = off);
