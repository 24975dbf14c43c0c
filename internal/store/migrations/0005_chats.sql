-- A message from a chat. Its body goes once it is answered, and its id stays a while, to tell a repeat by.
CREATE TABLE chat_inbox (
    id         TEXT PRIMARY KEY,
    gateway    TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    body       TEXT
);
CREATE INDEX chat_inbox_open ON chat_inbox (created_at) WHERE body IS NOT NULL;
CREATE INDEX chat_inbox_age ON chat_inbox (created_at);

-- A message to a chat. Its body goes once it is sent or given up.
CREATE TABLE chat_outbox (
    id         TEXT PRIMARY KEY,
    -- The channel and account, and within that the chat, whose messages leave in order.
    account    TEXT NOT NULL,
    chat       TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    -- How many of its parts have been begun, and how many the service has.
    begun      BIGINT NOT NULL,
    sent       BIGINT NOT NULL,
    failure    TEXT NOT NULL,
    body       TEXT
);
CREATE INDEX chat_outbox_open ON chat_outbox (account, chat, created_at) WHERE body IS NOT NULL;
CREATE INDEX chat_outbox_age ON chat_outbox (created_at);

CREATE TABLE chat_pairings (
    code       TEXT PRIMARY KEY,
    channel    TEXT NOT NULL,
    peer       TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    body       TEXT NOT NULL,
    UNIQUE (channel, peer)
);

-- Which gateway runs each account.
CREATE TABLE leases (
    name    TEXT PRIMARY KEY,
    gateway TEXT NOT NULL
);
