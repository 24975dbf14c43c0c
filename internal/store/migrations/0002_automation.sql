CREATE TABLE cron_jobs (
    id          TEXT PRIMARY KEY,
    -- In lower case, to search and sort by.
    name        TEXT NOT NULL,
    -- Whose job it is, for listing and limiting one person's.
    maker       TEXT NOT NULL,
    enabled     BIGINT NOT NULL,
    next_run_at BIGINT,
    updated_at  BIGINT NOT NULL,
    body        TEXT NOT NULL
);
CREATE INDEX cron_jobs_due ON cron_jobs (next_run_at) WHERE next_run_at IS NOT NULL;
CREATE INDEX cron_jobs_name ON cron_jobs (name, id);
CREATE INDEX cron_jobs_maker ON cron_jobs (maker);

-- One row for each slot of a job, call of a webhook or run of an SOP. The body has the state of each step.
CREATE TABLE job_runs (
    id         TEXT PRIMARY KEY,
    source     TEXT NOT NULL,
    sop        TEXT NOT NULL,
    -- Unix nanoseconds here, as it orders the history.
    created_at BIGINT NOT NULL,
    -- 1 while the run has something left to do, which may be only its delivery.
    is_open    BIGINT NOT NULL,
    -- 0 for the record of a slot that was skipped or missed.
    ran        BIGINT NOT NULL,
    body       TEXT NOT NULL
);
CREATE INDEX job_runs_source ON job_runs (source, created_at);
CREATE INDEX job_runs_sop ON job_runs (sop, created_at) WHERE sop <> '';
CREATE INDEX job_runs_open ON job_runs (source, is_open, created_at) WHERE is_open = 1;
CREATE INDEX job_runs_age ON job_runs (created_at);
