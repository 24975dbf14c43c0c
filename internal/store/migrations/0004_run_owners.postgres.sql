-- The id of the gateway that took the message in.
ALTER TABLE runs ADD COLUMN gateway TEXT NOT NULL DEFAULT '';
-- 1 once a gateway waits for the run's end, which is then signalled.
ALTER TABLE runs ADD COLUMN awaited BIGINT NOT NULL DEFAULT 0;
-- Only here is a conversation's line read from the table.
DROP INDEX runs_open;
CREATE INDEX runs_open ON runs (session_key, accepted_at) WHERE outcome IS NULL;
