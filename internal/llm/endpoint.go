package llm

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/tmaxmax/go-sse"

	"github.com/chela-gateway/chela/plugin"
)

// sharedClient outlives any router, so that a config reload keeps its connections.
var sharedClient = &http.Client{
	Transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 15 * time.Second}).DialContext,
		TLSHandshakeTimeout: 15 * time.Second,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: time.Minute},
		MaxIdleConns:        256,
		MaxIdleConnsPerHost: 128,
		IdleConnTimeout:     90 * time.Second,
		// A typical request then leaves in one write, without a copy buffer.
		WriteBufferSize: 32 << 10,
	},
	// A redirect would carry the key and the conversation elsewhere.
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

type limits struct {
	// firstByte is long because a local model may have to load, and then read the whole prompt.
	firstByte, idle time.Duration
	// linger is the wait for a finished stream to close, which lets its connection be reused.
	linger                 time.Duration
	eventBytes, replyBytes int
}

var defaultLimits = limits{
	firstByte: 10 * time.Minute, idle: 5 * time.Minute, linger: 250 * time.Millisecond,
	eventBytes: 8 << 20, replyBytes: 64 << 20,
}

// An endpoint is the HTTP side of a provider.
type endpoint struct {
	id, api string
	url     *url.URL
	header  http.Header
	secrets []string
	// keySetting tells a person where the key comes from.
	keySetting string
	// urlVar is the environment variable that the address came from, if any.
	urlVar string
	client *http.Client
	limits limits
}

// ID implements [plugin.Provider].
func (e *endpoint) ID() string { return e.id }

// An assembler builds a reply from one service's wire format.
type assembler interface {
	// event takes a server-sent event's data, and says if it is the last.
	event(data []byte) (last bool, err error)
	// whole takes the body of a server that did not stream.
	whole(body []byte) error
	// finished is true once the model has said why it stopped.
	finished() bool
	reply() plugin.ModelReply
}

var (
	// errReported is an assembler's word that the data is the service's error.
	errReported = errors.New("the service reported an error")
	errNotAPI   = errors.New("it is not in the expected format")
	errStalled  = errors.New("stalled")
	errTooBig   = errors.New("too big")
)

// post makes one attempt.
func (e *endpoint) post(ctx context.Context, header http.Header, body []byte, into assembler) (plugin.ModelReply, error) {
	watched, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(e.limits.firstByte, func() { cancel(errStalled) })
	defer watchdog.Stop()

	err := e.exchange(watched, header, body, watchdog, into)
	switch {
	case err == nil:
		return into.reply(), nil
	case ctx.Err() != nil:
		err = ctx.Err()
	case watched.Err() != nil:
		err = e.explain(errStalled)
	default:
		err = e.explain(err)
	}
	return plugin.ModelReply{}, err
}

func (e *endpoint) exchange(ctx context.Context, header http.Header, body []byte, watchdog *time.Timer, into assembler) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url.String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = header
	response, err := e.client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()

	const longestTail = 64 << 10
	if response.StatusCode != http.StatusOK {
		// The status is worth reporting even if its explanation is cut short.
		explanation, _ := io.ReadAll(io.LimitReader(response.Body, longestTail))
		return e.refusal(response.StatusCode, response.Header, explanation)
	}
	if err := e.read(&meter{response.Body, watchdog, e.limits.idle, e.limits.replyBytes}, into); err != nil {
		return err
	}
	watchdog.Reset(e.limits.linger)
	_, _ = io.CopyN(io.Discard, response.Body, longestTail)
	return nil
}

// read goes by a body's first character, as servers mislabel both streams and plain JSON.
func (e *endpoint) read(body io.Reader, into assembler) error {
	const smallestBuffer = 16 // Larger reads bypass it.
	reader := bufio.NewReaderSize(body, smallestBuffer)
	for {
		first, err := reader.Peek(1)
		if err != nil {
			return err
		}
		switch first[0] {
		case ' ', '\t', '\r', '\n':
			_, _ = reader.Discard(1)
		case '{', '[', '<':
			data, err := io.ReadAll(reader)
			if err != nil {
				return err
			}
			return e.verdict(into.whole(data), data)
		default:
			return e.readEvents(reader, into)
		}
	}
}

func (e *endpoint) readEvents(body io.Reader, into assembler) error {
	var data []byte
	cut := io.ErrUnexpectedEOF
	for event, err := range sse.Read(body, &sse.ReadConfig{MaxEventSize: e.limits.eventBytes}) {
		if err != nil {
			cut = err
			break
		}
		data = append(data[:0], event.Data...)
		if event.Type == "error" {
			return e.verdict(errReported, data)
		}
		if len(data) == 0 || event.Type == "ping" {
			continue
		}
		if last, err := into.event(data); last || err != nil {
			return e.verdict(err, data)
		}
	}
	if into.finished() {
		return nil
	}
	return cut
}

// A meter holds off the watchdog while bytes arrive, and caps their number.
type meter struct {
	body     io.Reader
	watchdog *time.Timer
	idle     time.Duration
	left     int
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.body.Read(p)
	m.watchdog.Reset(m.idle)
	if m.left -= n; m.left < 0 {
		return 0, errTooBig
	}
	return n, err
}
