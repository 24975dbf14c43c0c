-- The browsers that are signed in to the Control UI. The proof is a keyed hash of what the browser holds.
CREATE TABLE sign_ins (
    proof      TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL
);
