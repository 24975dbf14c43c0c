-- The gateways that may still be working. See cluster.go.
CREATE TABLE gateways (id TEXT PRIMARY KEY);
