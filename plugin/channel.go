package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

// A Connector is a compiled-in [Plugin] that is a chat channel, with more to it than a [ChannelAdapter] has.
// It only speaks the service's protocol. The gateway opens an account for each one under channels.<id>,
// keeps it connected, stores what comes in, and paces and retries what goes out.
type Connector interface {
	Plugin
	// Channel is the channel's id.
	Channel() string
	// Open checks an account's settings, and connects nowhere.
	Open(setup AccountSetup) (Account, error)
}

// OnlyConnects is embedded by a [Connector] that has nothing else to register, and needs the internet.
type OnlyConnects struct{}

// Register implements [Plugin].
func (OnlyConnects) Register(API) error { return nil }

// Close implements [Plugin].
func (OnlyConnects) Close() error { return nil }

// Needs implements [Needy].
func (OnlyConnects) Needs() []string { return []string{"net"} }

// AccountSetup is what an [Account] is made from.
type AccountSetup struct {
	// Settings is channels.<id>, with accounts.<name> laid over it.
	Settings json.RawMessage
	// HTTP and Dial connect only where the plugin's grants allow.
	HTTP *http.Client
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Download gets the body at a URL, for [Account.Fetch].
func (s AccountSetup) Download(ctx context.Context, url string, into io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := s.HTTP.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the service answered %s", response.Status)
	}
	_, err = io.Copy(into, response.Body)
	return err
}

// An Account is one bot on a chat service. Its methods may overlap.
type Account interface {
	// Check asks the service whether the credentials are good, and returns the bot's name.
	Check(ctx context.Context) (name string, err error)
	// Listen connects, and returns when ctx ends or the connection is lost. It is then called again.
	Listen(ctx context.Context, inbox Inbox) error
	// Format turns Markdown into messages that the service takes. The package chattext does most of it.
	Format(markdown string) []string
	// Pace allows a message for each interval, after a burst.
	Pace() (interval time.Duration, burst int)
	// Send returns nil once the service has the message.
	Send(ctx context.Context, message Outgoing) error
}

// A Typist is an [Account] that can show, for some seconds, that an answer is on its way.
type Typist interface {
	Typing(ctx context.Context, to Address) error
}

// A Carrier is an [Account] that sends and receives files.
type Carrier interface {
	Fetch(ctx context.Context, file Attachment, into io.Writer) error
	SendFile(ctx context.Context, to Address, file File) error
}

// A Stickler is an [Account] whose service has its own forms for commands and for people's ids.
type Stickler interface {
	// CommandPrefix is what people type in place of "/".
	CommandPrefix() string
	// CheckID says why no sender can have an id.
	CheckID(id string) error
}

// An Inbox is the gateway's end of an [Account].
type Inbox interface {
	// Connected says that messages can now arrive.
	Connected(botName string)
	// Warn shows in the account's status what this connection cannot do. Call it after Connected.
	Warn(problem string)
	// Receive does not wait for the answer. Once it returns nil the message is safe, and may be acknowledged.
	Receive(message Incoming) error
}

// Detailed is a [ChannelAdapter] that knows of groups and message ids. OnIncoming is called in place of OnMessage.
type Detailed interface {
	OnIncoming(handler func(ctx context.Context, accountID string, message Incoming) (reply string, err error))
}

// Listen gives an adapter its handler, in the form that it takes. The channel's name is never the adapter's to say.
func Listen(adapter ChannelAdapter, handler func(ctx context.Context, accountID string, message Incoming) (string, error)) {
	if detailed, ok := adapter.(Detailed); ok {
		detailed.OnIncoming(handler)
		return
	}
	adapter.OnMessage(func(ctx context.Context, _, accountID, peerID, content string) (string, error) {
		return handler(ctx, accountID, Incoming{SenderID: peerID, Text: content})
	})
}

// An Address is a place to write to. A direct chat has the id of the person in it.
type Address struct {
	ChatID   string `json:"chatId,omitempty"`
	ThreadID string `json:"threadId,omitempty"`
}

// Incoming is a message from a person.
type Incoming struct {
	// ID, if there is one, is unique in its chat. A message that repeats one is not answered again.
	ID string `json:"id,omitempty"`
	Address
	// SenderID must be one that the sender cannot choose. SenderName is only shown.
	SenderID   string `json:"senderId"`
	SenderName string `json:"senderName,omitempty"`
	Group      bool   `json:"group,omitempty"`
	// SpaceID is the server or workspace that the chat is in, and Roles are the sender's there.
	SpaceID string   `json:"spaceId,omitempty"`
	Roles   []string `json:"roles,omitempty"`
	// Mentioned says that a message in a group is meant for the bot. Text leaves the mention out.
	Mentioned   bool         `json:"mentioned,omitempty"`
	Text        string       `json:"text,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
}

// An Attachment is fetched only if its sender is admitted.
type Attachment struct {
	Name string `json:"name"`
	// Ref is whatever [Carrier.Fetch] needs. It is stored, so it must hold no secret.
	Ref string `json:"ref"`
}

// Outgoing is one of the messages that [Account.Format] made.
type Outgoing struct {
	Address
	Text string
}

// A File is one to send.
type File struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

// What an [Account]'s errors wrap, to say what can be done. After any other, the gateway tries again.
var (
	ErrUnauthorized = errors.New("the service does not accept the credentials")
	ErrRefused      = errors.New("the service refused the message")
	ErrOffline      = errors.New("the account is not connected")
)

// RateLimited is the error of an [Account] that was told to wait so long.
type RateLimited time.Duration

func (r RateLimited) Error() string {
	return "the service asks for a pause of " + time.Duration(r).String()
}
