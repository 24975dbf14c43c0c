package store

import (
	"database/sql"
	"encoding/json"
	"time"

	"github.com/chela-gateway/chela/plugin"
)

// NodesChanged is the signal that a node's pairing or work has changed. Its payload is the node's id.
const NodesChanged = "nodes"

// A NodeOffer is what a node says of itself.
type NodeOffer struct {
	Name     string   `json:"displayName"`
	Platform string   `json:"platform"`
	Version  string   `json:"version"`
	Address  string   `json:"remoteIp"`
	Caps     []string `json:"caps"`
	Commands []string `json:"commands"`
	// Permissions is false for each command that the node would refuse, whatever its params.
	Permissions map[string]bool `json:"permissions,omitempty"`
}

// A Node is a device that is paired, or asks to be. Times are in Unix milliseconds.
type Node struct {
	ID    string    `json:"id"`
	Offer NodeOffer `json:"offer"`
	// Approved are the commands that may be sent to it.
	Approved []string `json:"approved"`
	PairedAt int64    `json:"pairedAt"`
	SeenAt   int64    `json:"seenAt"`
	// RequestID is set while the node, or a part of its offer, waits for the owner.
	RequestID string `json:"requestId"`
	TokenHash string `json:"tokenHash"`
	// TokenUsed shows that the token arrived.
	TokenUsed bool `json:"tokenUsed"`
}

// Nodes lists them all.
func (s *Store) Nodes() ([]Node, error) { return documents[Node](s, `SELECT body FROM nodes`) }

// LockNode returns a node that has only its id if none is stored.
func (t *Tx) LockNode(id string) (Node, error) {
	if err := t.Lock("node " + id); err != nil {
		return Node{}, err
	}
	found, err := documents[Node](t, `SELECT body FROM nodes WHERE id = $1`, id)
	if len(found) == 0 {
		return Node{ID: id}, err
	}
	return found[0], err
}

// PutNode adds or replaces one.
func (t *Tx) PutNode(node Node) error {
	body, err := encode(node)
	if err != nil {
		return err
	}
	return t.c.exec(`INSERT INTO nodes (id, body) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET body = excluded.body`, node.ID, body)
}

// DeleteNode leaves its work.
func (t *Tx) DeleteNode(id string) error { return t.c.exec(`DELETE FROM nodes WHERE id = $1`, id) }

// AddNodeCode also drops the codes that have expired.
func (s *Store) AddNodeCode(hash string, expires time.Time) error {
	return s.write(func(c conn) error {
		if err := c.exec(`DELETE FROM node_codes WHERE expires_at <= $1`, time.Now().UnixMilli()); err != nil {
			return err
		}
		return c.exec(`INSERT INTO node_codes (hash, expires_at) VALUES ($1, $2)`, hash, expires.UnixMilli())
	})
}

// RedeemNodeCode reports true at most once for a code.
func (t *Tx) RedeemNodeCode(hash string) (bool, error) {
	return t.c.change(`DELETE FROM node_codes WHERE hash = $1 AND expires_at > $2`, hash, time.Now().UnixMilli())
}

// NodeWork is a call that is kept until its node answers it.
type NodeWork struct {
	ID     string `json:"id"`
	NodeID string `json:"nodeId"`
	// Type stands in for a command in the work that OpenClaw's apps fetch for themselves.
	Type      string          `json:"type,omitempty"`
	Command   string          `json:"command,omitempty"`
	Params    json.RawMessage `json:"params,omitempty"`
	TimeoutMS int64           `json:"timeoutMs,omitempty"`
	// Asker is the conversation that gets the result, if one does.
	Asker     *plugin.Caller `json:"asker,omitempty"`
	State     string         `json:"state"`
	CreatedAt int64          `json:"createdAtMs"`
	ExpiresAt int64          `json:"expiresAtMs"`
	Error     string         `json:"error,omitempty"`
	// Payload is left out of lists.
	Payload json.RawMessage `json:"payload,omitempty"`
}

// How far a piece of work has come, in the column stage.
const (
	workOver = iota
	workOpen
	// workUnreported is closed, but its asker has not been told.
	workUnreported
)

// AddNodeWork does nothing if the id is taken. It drops the closed work that is older than kept.
func (t *Tx) AddNodeWork(work NodeWork, kept time.Duration) error {
	body, err := encode(work)
	if err != nil {
		return err
	}
	if err := t.c.exec(`DELETE FROM node_work WHERE stage <> $1 AND expires_at < $2`, workOpen, time.Now().Add(-kept).UnixMilli()); err != nil {
		return err
	}
	return t.c.exec(`INSERT INTO node_work (id, node_id, stage, position, expires_at, body, payload) VALUES ($1, $2, $3, $4, $5, $6, '') ON CONFLICT (id) DO NOTHING`,
		work.ID, work.NodeID, workOpen, time.Now().UnixNano(), work.ExpiresAt, body)
}

// UpdateNodeWork stores a change to work that is open, and may close it.
func (t *Tx) UpdateNodeWork(work NodeWork, open bool) error {
	stage, payload := workOver, string(work.Payload)
	if open {
		stage = workOpen
	} else if work.Asker != nil {
		stage = workUnreported
	}
	work.Payload = nil
	body, err := encode(work)
	if err != nil {
		return err
	}
	return t.c.exec(`UPDATE node_work SET stage = $2, expires_at = $3, body = $4, payload = $5 WHERE id = $1`, work.ID, stage, work.ExpiresAt, body, payload)
}

// OpenNodeWork lists a node's, the oldest first.
func (t *Tx) OpenNodeWork(nodeID string) ([]NodeWork, error) {
	return documents[NodeWork](t, `SELECT body FROM node_work WHERE stage = $1 AND node_id = $2 ORDER BY position`, workOpen, nodeID)
}

// UnreportedNodeWork lists the closed work whose asker has not been told.
func (s *Store) UnreportedNodeWork() ([]NodeWork, error) {
	return documents[NodeWork](s, `SELECT body FROM node_work WHERE stage = $1 ORDER BY position`, workUnreported)
}

// NodeWorkReported takes it off that list.
func (s *Store) NodeWorkReported(id string) error {
	return s.use(func(c conn) error { return c.exec(`UPDATE node_work SET stage = $1 WHERE id = $2`, workOver, id) })
}

// RecentNodeWork lists the newest first.
func (s *Store) RecentNodeWork(limit int) ([]NodeWork, error) {
	return documents[NodeWork](s, `SELECT body FROM node_work ORDER BY position DESC LIMIT $1`, limit)
}

// FindNodeWork returns nil if there is none.
func (s *Store) FindNodeWork(id string) (work *NodeWork, err error) {
	err = s.use(func(c conn) error {
		return c.each(`SELECT body, payload FROM node_work WHERE id = $1`, []any{id}, func(rows *sql.Rows) error {
			var body, payload []byte
			if err := rows.Scan(&body, &payload); err != nil {
				return err
			}
			work = &NodeWork{Payload: payload}
			return json.Unmarshal(body, work)
		})
	})
	return work, err
}

// NextNodeExpiry returns the open work that expires first, or nil.
func (s *Store) NextNodeExpiry() (*NodeWork, error) {
	found, err := documents[NodeWork](s, `SELECT body FROM node_work WHERE stage = $1 ORDER BY expires_at LIMIT 1`, workOpen)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], err
}
