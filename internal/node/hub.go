// Package node is the gateway's side of its owner's other devices: who is paired, who is connected, and the calls to them.
package node

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/chela-gateway/chela/internal/secret/redact"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/internal/text"
)

// The events that operators hear.
const (
	// PairRequested has a [Pending], and PairResolved a [Resolution].
	PairRequested = "node.pair.requested"
	PairResolved  = "node.pair.resolved"
	// Changed has the nodeId of one that was paired, revoked, connected or lost.
	Changed = "node.changed"
	// WorkFinished has a [Work] without its payload.
	WorkFinished = "node.pending.finished"
)

const (
	maxLabel = 80
	// shortID is the least of an id that stands for it.
	shortID = 8
)

// Hub keeps the nodes. Its exported fields are set before its first use.
type Hub struct {
	Store    *store.Store
	Log      *slog.Logger
	Redactor *redact.Set
	Audit    func(kind, pluginID, detail string)
	// Announce tells the operators.
	Announce func(event string, payload any)
	// Report takes finished work to the conversation that asked for it. If it fails, it is tried again at the next start.
	Report func(ctx context.Context, work Work, nodeName string) error

	// changing is held from a change in the store until known and links agree with it.
	changing sync.Mutex
	expiry   *time.Timer
	// life ends at Close.
	life context.Context
	end  context.CancelFunc
	// background counts the reports and notifications on their way.
	background sync.WaitGroup

	mu sync.Mutex
	// known mirrors the store, as each turn asks for it.
	known map[string]store.Node
	links map[string]*Link
}

// Load reads the nodes, and follows the other gateways' changes.
func (h *Hub) Load() error {
	h.changing.Lock()
	defer h.changing.Unlock()
	h.life, h.end = context.WithCancel(context.Background())
	h.Store.OnSignal(store.NodesChanged, h.follow)
	return h.load()
}

// Resume reports the work that the last gateway did not get to, and from now on closes each piece when its time is up.
func (h *Hub) Resume() {
	h.changing.Lock()
	defer h.changing.Unlock()
	h.expiry = time.AfterFunc(0, h.expire)
	unreported, err := h.Store.UnreportedNodeWork()
	if err != nil {
		h.Log.Error("could not read the nodes' finished work", "error", err)
	}
	for _, work := range unreported {
		node, _ := h.info(work.NodeID)
		h.background.Go(func() { h.tellAsker(work.ID, cmp.Or(node.Name, work.NodeID[:shortID])) })
	}
}

// Close comes after the connections have ended.
func (h *Hub) Close() {
	h.changing.Lock()
	if h.end != nil {
		h.end()
	}
	if h.expiry != nil {
		h.expiry.Stop()
	}
	h.changing.Unlock()
	h.background.Wait()
}

func (h *Hub) load() error {
	nodes, err := h.Store.Nodes()
	if err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.known = make(map[string]store.Node, len(nodes)); h.links == nil {
		h.links = map[string]*Link{}
	}
	for _, node := range nodes {
		h.known[node.ID] = node
	}
	for id, link := range h.links {
		if h.known[id].PairedAt != link.pairedAt {
			h.drop(link, "revoked")
		}
	}
	return nil
}

// follow takes "" for any node.
func (h *Hub) follow(id string) {
	h.changing.Lock()
	defer h.changing.Unlock()
	if h.life.Err() != nil {
		return
	}
	if err := h.load(); err != nil {
		h.Log.Error("could not read the nodes that another gateway changed", "error", err)
	}
	for _, node := range h.List() {
		if node.Connected && (id == "" || id == node.ID) {
			h.deliver(node.ID)
		}
	}
	h.watchExpiry()
}

// change edits one node in a transaction, and forgets it if it is left neither paired nor asking. The caller holds changing.
func (h *Hub) change(id string, edit func(*store.Tx, *store.Node) error) (node store.Node, err error) {
	kept := false
	err = h.Store.Transact(func(tx *store.Tx) error {
		if node, err = tx.LockNode(id); err != nil {
			return err
		}
		if err := cmp.Or(edit(tx, &node), tx.Signal(store.NodesChanged, id)); err != nil {
			return err
		}
		if kept = node.PairedAt != 0 || node.RequestID != ""; !kept {
			return tx.DeleteNode(id)
		}
		return tx.PutNode(node)
	})
	if err != nil {
		return node, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.known[id] = node; !kept {
		delete(h.known, id)
	}
	return node, nil
}

// Info describes a node. Its Commands are those that it offers and the owner has approved.
type Info struct {
	ID string `json:"nodeId"`
	store.NodeOffer
	Paired    bool `json:"paired"`
	Connected bool `json:"connected"`
	// ApprovalState is approved, pending-approval or pending-reapproval.
	ApprovalState   string   `json:"approvalState"`
	RequestID       string   `json:"pendingRequestId,omitempty"`
	PendingCommands []string `json:"pendingDeclaredCommands,omitempty"`
	ApprovedAt      int64    `json:"approvedAtMs,omitempty"`
	SeenAt          int64    `json:"lastSeenAtMs"`
}

// describe needs mu.
func (h *Hub) describe(node store.Node) Info {
	info := Info{
		ID: node.ID, NodeOffer: node.Offer, Paired: node.PairedAt != 0, Connected: h.links[node.ID] != nil,
		ApprovalState: "approved", RequestID: node.RequestID, ApprovedAt: node.PairedAt, SeenAt: node.SeenAt,
	}
	info.Commands = []string{}
	for _, command := range node.Offer.Commands {
		if slices.Contains(node.Approved, command) {
			info.Commands = append(info.Commands, command)
		} else {
			info.PendingCommands = append(info.PendingCommands, command)
		}
	}
	if !info.Paired {
		info.ApprovalState = "pending-approval"
	} else if node.RequestID != "" {
		info.ApprovalState = "pending-reapproval"
	}
	return info
}

// List has the paired nodes and those that ask to be, by name.
func (h *Hub) List() []Info {
	h.mu.Lock()
	defer h.mu.Unlock()
	list := make([]Info, 0, len(h.known))
	for node := range maps.Values(h.known) {
		if !lapsed(node) {
			list = append(list, h.describe(node))
		}
	}
	slices.SortFunc(list, func(a, b Info) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return list
}

func (h *Hub) info(id string) (Info, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	node, known := h.known[id]
	return h.describe(node), known
}

// Find takes a paired node's id, the start of that, or its name.
func (h *Hub) Find(wanted string) (Info, error) {
	wanted = strings.TrimSpace(wanted)
	if node, _ := h.info(wanted); node.Paired {
		return node, nil
	}
	var found []Info
	var names []string
	for _, node := range h.List() {
		if !node.Paired {
			continue
		}
		if names = append(names, node.Name); strings.EqualFold(node.Name, wanted) || startsID(node.ID, wanted) {
			found = append(found, node)
		}
	}
	switch len(found) {
	case 0:
		return Info{}, Fail(Invalid, "no node %.100q is paired%s; `chela nodes list` shows them, and `chela nodes pair` adds one", wanted, text.Suggest(wanted, names))
	case 1:
		return found[0], nil
	}
	return Info{}, Fail(Invalid, "%d nodes are called %.100q; give an id, such as %s", len(found), wanted, found[0].ShortID())
}

// DescribeCommands sets apart those that the node's own allow list refuses.
func (n Info) DescribeCommands() string {
	var usable, refused []string
	for _, command := range n.Commands {
		if permitted, said := n.Permissions[command]; said && !permitted {
			refused = append(refused, command)
		} else {
			usable = append(usable, command)
		}
	}
	if refused == nil {
		return strings.Join(usable, ", ")
	}
	return strings.Join(usable, ", ") + "; not allowed there: " + strings.Join(refused, ", ")
}

// ShortID is enough to name it by.
func (n Info) ShortID() string { return n.ID[:shortID] }

func startsID(id, wanted string) bool {
	return len(wanted) >= shortID && strings.HasPrefix(id, strings.ToLower(wanted))
}

// label makes a stranger's word fit for a terminal, a log and a prompt.
func label(s string) string {
	words := strings.FieldsFunc(text.Head(s, maxLabel), func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	return strings.Join(words, " ")
}
