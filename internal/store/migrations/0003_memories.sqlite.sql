-- The audience is who may recall a memory. Terms are its words as they are indexed; see terms.go.
CREATE TABLE memories (
    id       INTEGER PRIMARY KEY,
    audience TEXT NOT NULL,
    scope    TEXT NOT NULL,
    saved_at BIGINT NOT NULL,
    body     TEXT NOT NULL,
    terms    TEXT NOT NULL
);
CREATE INDEX memories_shelf ON memories (audience, scope, id);

CREATE VIRTUAL TABLE memory_index USING fts5 (terms, content = memories, content_rowid = id, tokenize = ascii, detail = none, columnsize = 0);
CREATE TRIGGER memory_added AFTER INSERT ON memories BEGIN
    INSERT INTO memory_index (rowid, terms) VALUES (new.id, new.terms);
END;
CREATE TRIGGER memory_removed AFTER DELETE ON memories BEGIN
    INSERT INTO memory_index (memory_index, rowid, terms) VALUES ('delete', old.id, old.terms);
END;
