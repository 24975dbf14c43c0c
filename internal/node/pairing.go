package node

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/access"
	"github.com/chela-gateway/chela/internal/store"
	"github.com/chela-gateway/chela/internal/text"
)

const (
	codeLifetime = 10 * time.Minute
	// A request lapses this long after its node last asked.
	requestLifetime = 10 * time.Minute
	// Anyone who reaches the port may ask, so the requests are bounded, in all and from one address.
	maxRequests     = 32
	maxRequestsFrom = 4
	maxCommands     = 200

	// TokenPrefix lets people and secret scanners tell a node's token from the owner's.
	TokenPrefix = "chela_node_"
)

var commandName = text.Pattern(`^[\w.:-]{1,80}$`)

// NewSecret makes the part of a [Code] that pairs one node.
func (h *Hub) NewSecret() (secret string, expires time.Time, err error) {
	secret, expires = rand.Text(), time.Now().Add(codeLifetime)
	h.Audit("node", "", "made a pairing code")
	return secret, expires, h.Store.AddNodeCode(access.HashToken(secret), expires)
}

// A Hello is the login of a device that has proved its key.
type Hello struct {
	ID    string
	Offer store.NodeOffer
	// Code is a [Code] or only its secret, and Token is the one that it was given.
	Code, Token string
	// Owner is true if it showed the owner's token, which does not pair it: a revoked node would come straight back.
	Owner bool
}

// Join lets a node in, or fails with a [*Failure] that says what would.
func (h *Hub) Join(hello Hello, peer Peer) (*Link, error) {
	if hello.Offer = tidy(hello.Offer); hello.Offer.Name == "" {
		hello.Offer.Name = hello.ID[:shortID]
	}
	h.changing.Lock()
	defer h.changing.Unlock()
	h.forgetLapsed()
	crowded := h.crowded(hello.Offer.Address)

	var token string
	var before store.Node
	node, err := h.change(hello.ID, func(tx *store.Tx, node *store.Node) (err error) {
		before = *node
		token, err = admit(tx, node, hello, crowded)
		return err
	})
	if err != nil {
		return nil, err
	}
	info, _ := h.info(node.ID)
	if node.RequestID != "" && node.RequestID != before.RequestID {
		h.Log.Warn(fmt.Sprintf("the node %q waits for `chela nodes approve %s`", info.Name, node.RequestID), "from", info.Address)
		h.Announce(PairRequested, info.Pending())
	}
	if node.PairedAt == 0 {
		return nil, &Failure{Code: PairingRequired, RequestID: node.RequestID, Message: "pairing required: on the gateway, run `chela nodes approve " + node.RequestID + "`"}
	}
	if !slices.Equal(node.Approved, before.Approved) || before.PairedAt == 0 {
		h.Audit("node", "", fmt.Sprintf("a code paired %q (%s) from %s, for %v", info.Name, info.ShortID(), info.Address, info.Commands))
	}
	link := h.attach(node, peer, token)
	h.deliver(node.ID)
	return link, nil
}

// admit updates a node by what it showed, and returns its new token if it gets one.
func admit(tx *store.Tx, node *store.Node, hello Hello, crowded bool) (token string, err error) {
	redeemed := false
	if hello.Code != "" {
		code, _ := ParseCode(hello.Code)
		if redeemed, err = tx.RedeemNodeCode(access.HashToken(cmp.Or(code.Secret, hello.Code))); err != nil {
			return "", err
		}
	}
	hasToken := node.TokenHash == access.HashToken(hello.Token)
	switch {
	case redeemed, hasToken:
	case node.PairedAt != 0 && (hello.Owner || !node.TokenUsed): // The answer that held its token may have been lost.
	case hello.Code != "":
		return "", Fail(BadCode, "the pairing code is wrong, used or expired; make a new one with `chela nodes pair`")
	case node.PairedAt != 0, hello.Token != "" && !hello.Owner:
		return "", Fail(BadToken, "this node's pairing was revoked, or its token is wrong; pair it again with a code from `chela nodes pair`")
	case crowded && node.RequestID == "":
		return "", Fail(Unavailable, "too many nodes wait for approval; pair with a code from `chela nodes pair`")
	}
	// An approval names what was shown, so another offer is another request.
	if !slices.Equal(node.Offer.Commands, hello.Offer.Commands) {
		node.RequestID = ""
	}
	if node.Offer, node.SeenAt = hello.Offer, time.Now().UnixMilli(); redeemed {
		approve(node)
	}
	wantsMore := slices.ContainsFunc(node.Offer.Commands, func(command string) bool { return !slices.Contains(node.Approved, command) })
	if node.RequestID == "" && (node.PairedAt == 0 || wantsMore) {
		node.RequestID = strings.ToLower(rand.Text()[:10])
	}
	if node.TokenUsed = hasToken; node.PairedAt != 0 && !hasToken {
		token = TokenPrefix + rand.Text() + rand.Text()
		node.TokenHash = access.HashToken(token)
	}
	return token, nil
}

func approve(node *store.Node) {
	node.Approved, node.RequestID, node.PairedAt = node.Offer.Commands, "", cmp.Or(node.PairedAt, time.Now().UnixMilli())
}

func tidy(offer store.NodeOffer) store.NodeOffer {
	names := func(given []string) []string {
		kept := slices.DeleteFunc(append([]string{}, given...), func(name string) bool { return !commandName().MatchString(name) })
		slices.Sort(kept)
		kept = slices.Compact(kept)
		return kept[:min(len(kept), maxCommands)]
	}
	offer.Name, offer.Platform, offer.Version = label(offer.Name), label(offer.Platform), label(offer.Version)
	offer.Caps, offer.Commands = names(offer.Caps), names(offer.Commands)
	maps.DeleteFunc(offer.Permissions, func(name string, _ bool) bool { return !slices.Contains(offer.Commands, name) })
	return offer
}

func lapsed(node store.Node) bool {
	return node.PairedAt == 0 && time.Since(time.UnixMilli(node.SeenAt)) > requestLifetime
}

func (h *Hub) unpaired() (nodes []store.Node) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, node := range h.known {
		if node.PairedAt == 0 {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func (h *Hub) forgetLapsed() {
	for _, node := range h.unpaired() {
		if !lapsed(node) {
			continue
		}
		_, _ = h.change(node.ID, func(_ *store.Tx, node *store.Node) error { // The next login tries again.
			if lapsed(*node) {
				node.RequestID = ""
			}
			return nil
		})
	}
}

func (h *Hub) crowded(address string) bool {
	waiting := h.unpaired()
	return len(waiting) >= maxRequests ||
		len(slices.DeleteFunc(waiting, func(node store.Node) bool { return node.Offer.Address != address })) >= maxRequestsFrom
}

// Pending is a request for approval.
type Pending struct {
	RequestID string `json:"requestId"`
	NodeID    string `json:"nodeId"`
	// The offer's Commands are all that an approval allows.
	store.NodeOffer
	Time int64 `json:"ts"`
}

// Pending describes the request of a node that has one.
func (n Info) Pending() Pending {
	n.Commands = append(slices.Clone(n.Commands), n.PendingCommands...)
	return Pending{RequestID: n.RequestID, NodeID: n.ID, NodeOffer: n.NodeOffer, Time: n.SeenAt}
}

// Request finds one by its id or its node's. A name will not do, since a stranger may choose any.
func (h *Hub) Request(wanted string) (Pending, error) {
	wanted = strings.TrimSpace(wanted)
	for _, node := range h.List() {
		if node.RequestID != "" && (strings.EqualFold(node.RequestID, wanted) || node.ID == wanted) {
			return node.Pending(), nil
		}
	}
	return Pending{}, noRequest(wanted)
}

func noRequest(id string) error {
	return Fail(Invalid, "no request %.100q is waiting; `chela nodes list` shows those that are", id)
}

// A Resolution is the owner's answer to a request.
type Resolution struct {
	RequestID string `json:"requestId"`
	NodeID    string `json:"nodeId"`
	// Decision is approved or rejected.
	Decision string `json:"decision"`
	Node     Info   `json:"node"`
	Time     int64  `json:"ts"`
}

// Resolve answers a request, unless it has changed since it was read.
func (h *Hub) Resolve(request Pending, approved bool) (Resolution, error) {
	h.changing.Lock()
	defer h.changing.Unlock()
	node, err := h.change(request.NodeID, func(_ *store.Tx, node *store.Node) error {
		if node.RequestID != request.RequestID {
			return noRequest(request.RequestID)
		}
		if node.RequestID = ""; approved {
			approve(node)
		}
		return nil
	})
	if err != nil {
		return Resolution{}, err
	}
	resolution := Resolution{RequestID: request.RequestID, NodeID: node.ID, Decision: "rejected", Time: time.Now().UnixMilli()}
	if approved {
		resolution.Decision = "approved"
	}
	h.mu.Lock()
	resolution.Node = h.describe(node)
	h.mu.Unlock()
	h.Audit("node", "", fmt.Sprintf("%s %q (%s), for %v", resolution.Decision, request.Name, resolution.Node.ShortID(), request.Commands))
	h.Announce(PairResolved, resolution)
	return resolution, nil
}

// Revoke forgets a node and its token, hangs up on it, and fails its work.
func (h *Hub) Revoke(node Info) error {
	h.changing.Lock()
	defer h.changing.Unlock()
	_, err := h.change(node.ID, func(tx *store.Tx, stored *store.Node) error {
		*stored = store.Node{ID: node.ID}
		return h.sweep(tx, node, func(work *Work) { work.State, work.Error = Failed, "the node was revoked" })
	})
	if err != nil {
		return err
	}
	h.mu.Lock()
	if link := h.links[node.ID]; link != nil {
		h.drop(link, "revoked")
	}
	h.mu.Unlock()
	h.Audit("node", "", fmt.Sprintf("revoked %q (%s)", node.Name, node.ShortID()))
	h.announceChange(node.ID)
	return nil
}

func (h *Hub) announceChange(id string) { h.Announce(Changed, map[string]string{"nodeId": id}) }
