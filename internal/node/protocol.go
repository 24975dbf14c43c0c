package node

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// The events and the method by which a call travels.
const (
	RequestEvent = "node.invoke.request"
	CancelEvent  = "node.invoke.cancel"
	ResultMethod = "node.invoke.result"
)

// CapRedelivery is advertised by a node that runs a call once, however often its id comes.
const CapRedelivery = "redelivery"

// The codes of a [Failure].
const (
	NotConnected    = "NOT_CONNECTED"
	Disconnected    = "DISCONNECTED"
	TimedOut        = "TIMEOUT"
	Invalid         = "INVALID_REQUEST"
	NotAllowed      = "NOT_ALLOWED"
	Unavailable     = "UNAVAILABLE"
	PairingRequired = "PAIRING_REQUIRED"
	BadCode         = "AUTH_BOOTSTRAP_TOKEN_INVALID"
	BadToken        = "AUTH_DEVICE_TOKEN_MISMATCH"
)

// A Failure is a call or a login that did not succeed.
type Failure struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	// RequestID goes with [PairingRequired].
	RequestID string `json:"-"`
}

func (f *Failure) Error() string { return f.Message }

// Fail makes a [Failure].
func Fail(code, format string, args ...any) *Failure {
	return &Failure{Code: code, Message: fmt.Sprintf(format, args...)}
}

// A Request is the payload of [RequestEvent].
type Request struct {
	ID             string `json:"id"`
	NodeID         string `json:"nodeId"`
	Command        string `json:"command"`
	ParamsJSON     string `json:"paramsJSON,omitempty"`
	TimeoutMS      int64  `json:"timeoutMs"`
	IdempotencyKey string `json:"idempotencyKey,omitempty"`
	// Durable marks stored work, which outlives the connection and may come again.
	Durable bool `json:"durable,omitempty"`
}

// A Cancel is the payload of [CancelEvent].
type Cancel struct {
	InvokeID string `json:"invokeId"`
	NodeID   string `json:"nodeId"`
}

// A Result is the params of [ResultMethod].
type Result struct {
	ID          string          `json:"id"`
	NodeID      string          `json:"nodeId"`
	OK          bool            `json:"ok"`
	Payload     json.RawMessage `json:"payload,omitempty"`
	PayloadJSON string          `json:"payloadJSON,omitempty"`
	Error       *Failure        `json:"error,omitempty"`
}

func (r Result) unpack() (json.RawMessage, error) {
	switch {
	case !r.OK && (r.Error == nil || r.Error.Message == ""):
		return nil, Fail(Unavailable, "the node failed, and gave no reason")
	case !r.OK:
		return nil, Fail(label(r.Error.Code), "%.4000s", r.Error.Message)
	case r.PayloadJSON == "" && len(r.Payload) == 0:
		return json.RawMessage("null"), nil
	case r.PayloadJSON == "":
		return r.Payload, nil
	case !json.Valid([]byte(r.PayloadJSON)):
		return nil, Fail(Unavailable, "the node's answer is not valid JSON")
	}
	return bytes.ToValidUTF8([]byte(r.PayloadJSON), nil), nil
}

// A Code is all that a node needs to find a gateway, know it and be paired. It is written as OpenClaw's setup codes are.
type Code struct {
	URL    string `json:"url"`
	Secret string `json:"bootstrapToken"`
	// Fingerprint is the SHA-256 of the gateway's certificate, where no authority vouches for that.
	Fingerprint string `json:"tlsFingerprint,omitempty"`
}

func (c Code) String() string {
	data, _ := json.Marshal(c)
	return base64.RawURLEncoding.EncodeToString(data)
}

// ParseCode puts up with the spaces and line breaks that copying adds.
func ParseCode(written string) (code Code, err error) {
	data, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(strings.Join(strings.Fields(written), ""), "oc-pair://"))
	if err != nil || json.Unmarshal(data, &code) != nil || code.Secret == "" {
		return Code{}, errors.New("that is not a whole pairing code; copy the one that `chela nodes pair` prints on the gateway")
	}
	return code, nil
}
