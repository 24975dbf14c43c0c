package npm

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/chela-gateway/chela/internal/egress"
	"github.com/chela-gateway/chela/internal/pause"
	"github.com/chela-gateway/chela/internal/version"
)

const (
	maxRequests   = 32
	maxAttempts   = 3
	maxRedirects  = 10
	firstBackoff  = 250 * time.Millisecond
	maxRetryAfter = 30 * time.Second
	maxSilence    = time.Minute
)

// A fetcher makes requests to the public internet and to the user's own registries, and to nowhere else.
type fetcher struct {
	settings  Settings
	transport *http.Transport
	slots     *semaphore.Weighted
	silence   time.Duration
}

// Guard makes a download's connections: to public addresses, by way of the owner's proxy if there is one, and to the "HOST:PORT"s in named.
func Guard(named []string) *egress.Guard {
	return &egress.Guard{Policy: egress.Policy{Public: true, Services: named}, Deny: refuse, Upstream: http.ProxyFromEnvironment}
}

func refuse(denial egress.Denial) error {
	return fmt.Errorf("%s is neither a public address nor one of your registries or sources", denial.Address)
}

// Get downloads a file as a package is downloaded, but with no credentials. Beyond public addresses
// it reaches the "HOST:PORT"s in named. read is called afresh for each attempt.
func Get(ctx context.Context, address string, named []string, maxBytes int64, read func(io.Reader) error) error {
	parsed, err := url.Parse(address)
	if err != nil {
		return err
	}
	f := newFetcher(Settings{}, named...)
	defer f.transport.CloseIdleConnections()
	err = f.get(ctx, request{address: parsed, registry: parsed, accept: "*/*", maxBytes: maxBytes, read: read})
	if refusal, ok := errors.AsType[statusError](err); ok {
		return errors.New(refusal.withoutAdvice())
	}
	return err
}

func newFetcher(settings Settings, named ...string) *fetcher {
	transport := Guard(append(settings.services(), named...)).Transport().Clone()
	transport.MaxIdleConnsPerHost = maxRequests
	return &fetcher{settings, transport, semaphore.NewWeighted(maxRequests), maxSilence}
}

// A request is made on behalf of a registry, whose credentials it may carry.
type request struct {
	address, registry *url.URL
	accept            string
	maxBytes          int64
	// read is called afresh for each attempt.
	read func(io.Reader) error
}

// permanent marks a failure that another attempt would not cure.
type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

type statusError struct {
	host       string
	status     int
	retryAfter time.Duration
}

func (e statusError) withoutAdvice() string {
	return fmt.Sprintf("%s answered %d %s", e.host, e.status, http.StatusText(e.status))
}

func (e statusError) Error() string {
	message := e.withoutAdvice()
	if e.status == http.StatusUnauthorized || e.status == http.StatusForbidden {
		message += "; check its token in ~/.npmrc"
	}
	return message
}

func (f *fetcher) get(ctx context.Context, r request) error {
	if f.slots.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer f.slots.Release(1)
	for attempt, backoff := 1, firstBackoff; ; attempt, backoff = attempt+1, backoff*4 {
		err := f.attempt(ctx, r)
		if err == nil || attempt == maxAttempts || !mayPass(err) {
			return err
		}
		refusal, _ := errors.AsType[statusError](err)
		if err := pause.For(ctx, max(backoff, refusal.retryAfter)); err != nil {
			return err
		}
	}
}

func mayPass(err error) bool {
	if refusal, ok := errors.AsType[statusError](err); ok {
		return refusal.status >= 500 || refusal.status == http.StatusTooManyRequests || refusal.status == http.StatusRequestTimeout
	}
	_, isPermanent := errors.AsType[permanent](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, onDisk := errors.AsType[*fs.PathError](err)
	return !isPermanent && !untrusted && !onDisk && !errors.Is(err, egress.ErrDenied)
}

func (f *fetcher) attempt(ctx context.Context, r request) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(f.silence, func() { cancel(fmt.Errorf("%s sent nothing for %s", r.address.Host, f.silence)) })
	defer watchdog.Stop()

	response, err := f.send(ctx, r)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
		return statusError{response.Request.URL.Host, response.StatusCode, min(time.Duration(seconds)*time.Second, maxRetryAfter)}
	}
	if response.ContentLength > r.maxBytes {
		return overLimit(r.maxBytes)
	}
	err = r.read(&watchedBody{body: response.Body, limit: r.maxBytes, heard: func() { watchdog.Reset(f.silence) }})
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the download from %s was cut short", r.address.Host)
	} else if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

func (f *fetcher) send(ctx context.Context, r request) (*http.Response, error) {
	// This is decided for each hop, as net/http would pass a token on to another port or a subdomain.
	authorize := func(hop *http.Request) {
		hop.URL.User = nil
		hop.Header.Del("Authorization")
		hop.Header.Del("Referer")
		if header := f.settings.authorization(hop.URL, r.registry); header != "" {
			hop.Header.Set("Authorization", header)
		}
	}
	client := http.Client{Transport: f.transport, CheckRedirect: func(hop *http.Request, before []*http.Request) error {
		if len(before) >= maxRedirects {
			return permanent{errors.New("it redirects without end")}
		}
		if before[0].URL.Scheme == "https" && hop.URL.Scheme != "https" {
			return permanent{errors.New("it redirects from https to plain http")}
		}
		authorize(hop)
		return nil
	}}
	first, err := http.NewRequestWithContext(ctx, http.MethodGet, r.address.String(), nil)
	if err != nil {
		return nil, permanent{err}
	}
	first.Header.Set("Accept", r.accept)
	first.Header.Set("User-Agent", "chela/"+version.Number)
	authorize(first)
	response, err := client.Do(first)
	if failure, ok := errors.AsType[*url.Error](err); ok { // Its text has the whole URL, which may be a signed one.
		err = fmt.Errorf("cannot fetch from %s: %w", r.address.Host, failure.Err)
		if _, unreachable := errors.AsType[net.Error](failure.Err); unreachable {
			err = fmt.Errorf("%w; check that address, and this machine's network", err)
		}
		return nil, err
	}
	return response, err
}

func overLimit(limit int64) error {
	return permanent{fmt.Errorf("the download is over the limit of %d MiB", limit>>20)}
}

type watchedBody struct {
	body        io.Reader
	read, limit int64
	heard       func()
}

func (w *watchedBody) Read(data []byte) (int, error) {
	n, err := w.body.Read(data)
	w.heard()
	if w.read += int64(n); w.read > w.limit {
		return n, overLimit(w.limit)
	}
	return n, err
}
