// Package chromium drives a local Chromium for an agent: one tab, in a profile of its own.
package chromium

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// loadPatience is how long a page may keep loading before it is read as it is.
	loadPatience = 20 * time.Second
	// reaction gives a page's scripts a moment to answer a click or a key.
	reaction = "new Promise(done => setTimeout(done, 100))"
)

// Find returns the command that starts Chromium: the one given, or a usual one, or else nil.
func Find(given string) []string {
	if runtime.GOOS == "windows" {
		return nil // A child cannot be handed the pipes there.
	}
	for _, name := range []string{given, "chromium", "chromium-browser", "google-chrome", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return []string{path}
		} else if words := strings.Fields(given); len(words) > 0 {
			return words
		}
	}
	return nil
}

// A Browser starts on first use, and again if it has ended. It does one thing at a time.
type Browser struct {
	argv    []string
	profile string
	// turn is held for each action.
	turn    chan struct{}
	process *devtools
	session string

	mu  sync.Mutex
	tab string
	// loaded is nil unless the tab is loading, and is closed when it stops.
	loaded chan struct{}
}

// New starts nothing.
func New(argv []string, profile string) *Browser {
	return &Browser{argv: argv, profile: profile, turn: make(chan struct{}, 1)}
}

// Close waits for the action under way.
func (b *Browser) Close() {
	b.turn <- struct{}{}
	defer func() { <-b.turn }()
	if b.process != nil {
		b.process.close()
	}
}

func (b *Browser) call(ctx context.Context, method string, params object, into any) error {
	return b.process.call(ctx, b.session, method, params, into)
}

// with runs an action on the tab. One that runs out of time ends the browser, as a page may be stuck for good.
func (b *Browser) with(ctx context.Context, action func() error) error {
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	err := b.ready(ctx)
	if err == nil {
		err = action()
	}
	if ctx.Err() != nil && b.process != nil {
		b.process.close()
	}
	return err
}

func (b *Browser) ready(ctx context.Context) error {
	if b.process != nil && !b.process.ended() {
		return b.chooseTab(ctx)
	}
	if err := os.MkdirAll(b.profile, 0o700); err != nil {
		return err
	}
	flags := []string{"--headless", "--user-data-dir=" + b.profile, "--window-size=1280,900", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--password-store=basic"}
	process, err := start(slices.Concat(b.argv, flags, []string{"about:blank"}), filepath.Join(b.profile, "output.log"), b.observe)
	if err != nil {
		return err
	}
	b.process = process
	if err := process.call(ctx, "", "Browser.setDownloadBehavior", object{"behavior": "deny"}, nil); err != nil {
		return err
	}
	return b.chooseTab(ctx)
}

// chooseTab follows a link that opened a new tab, and replaces a tab that has closed itself.
func (b *Browser) chooseTab(ctx context.Context) error {
	var list struct {
		TargetInfos []struct{ TargetID, Type, OpenerID string }
	}
	if err := b.process.call(ctx, "", "Target.getTargets", nil, &list); err != nil {
		return err
	}
	var current, opened, other string
	for _, target := range list.TargetInfos {
		switch {
		case target.Type != "page":
		case target.TargetID == b.tab:
			current = b.tab
		case target.OpenerID == b.tab:
			opened = target.TargetID
		default:
			other = target.TargetID
		}
	}
	tab := struct{ TargetID, SessionID string }{TargetID: cmp.Or(opened, current, other)}
	switch tab.TargetID {
	case "":
		if err := b.process.call(ctx, "", "Target.createTarget", object{"url": "about:blank"}, &tab); err != nil {
			return err
		}
	case current:
		return nil
	}
	if err := b.process.call(ctx, "", "Target.attachToTarget", object{"targetId": tab.TargetID, "flatten": true}, &tab); err != nil {
		return err
	}
	b.mu.Lock()
	b.tab, b.session, b.loaded = tab.TargetID, tab.SessionID, nil
	b.mu.Unlock()
	if current != "" {
		_ = b.process.call(ctx, "", "Target.closeTarget", object{"targetId": current}, nil) // It may have closed itself.
	}
	return b.call(ctx, "Page.enable", nil, nil)
}

func (b *Browser) observe(process *devtools, event message) {
	var about struct{ FrameID, Disposition, Type string }
	_ = json.Unmarshal(event.Params, &about) // Other events have other shapes.
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case event.Method == "Page.javascriptDialogOpening": // It would stop the page until it is answered.
		go process.call(context.Background(), event.SessionID, "Page.handleJavaScriptDialog", object{"accept": about.Type == "beforeunload"}, nil) //nolint:errcheck // It may be gone.
	case about.FrameID != b.tab:
	case b.loaded == nil && (event.Method == "Page.frameStartedLoading" || event.Method == "Page.frameRequestedNavigation" && about.Disposition == "currentTab"):
		b.loaded = make(chan struct{})
	case b.loaded != nil && event.Method == "Page.frameStoppedLoading":
		close(b.loaded)
		b.loaded = nil
	}
}

// settle waits for what an action set off.
func (b *Browser) settle(ctx context.Context) error {
	waiting, cancel := context.WithTimeout(ctx, loadPatience)
	defer cancel()
	_ = b.call(waiting, "Runtime.evaluate", object{"expression": reaction, "awaitPromise": true}, nil) // It fails if the page is left meanwhile.
	if err := b.chooseTab(ctx); err != nil {
		return err
	}
	b.mu.Lock()
	loaded := b.loaded
	b.mu.Unlock()
	if loaded != nil {
		select {
		case <-loaded:
		case <-waiting.Done():
			b.mu.Lock()
			b.loaded = nil
			b.mu.Unlock()
		}
	}
	return nil
}

// act does something to the page, and reads what comes of it.
func (b *Browser) act(ctx context.Context, action func() error) (page Page, err error) {
	err = b.with(ctx, func() error {
		if err := action(); err != nil {
			return err
		}
		if err := b.settle(ctx); err != nil {
			return err
		}
		page, err = b.read(ctx, 0)
		return err
	})
	return page, err
}

// OpenParams are those of [Browser.Open].
type OpenParams struct {
	URL string `json:"url"`
}

// Open takes only web addresses, since the others would show the machine's files and the browser's settings.
func (b *Browser) Open(ctx context.Context, params OpenParams) (Page, error) {
	address, err := url.Parse(strings.TrimSpace(params.URL))
	if err != nil || address.Scheme != "http" && address.Scheme != "https" {
		return Page{}, errors.New("url must start with http:// or https://")
	}
	return b.act(ctx, func() error {
		var result struct{ ErrorText string }
		err := b.call(ctx, "Page.navigate", object{"url": address.String()}, &result)
		if result.ErrorText != "" {
			return fmt.Errorf("%.300s did not open: %s", address, result.ErrorText)
		}
		return err
	})
}

// A Picture is what the tab shows.
type Picture struct {
	Format string `json:"format"`
	Data   string `json:"base64"`
}

// Screenshot takes the part of the page that is in view.
func (b *Browser) Screenshot(ctx context.Context, _ struct{}) (Picture, error) {
	var shot struct{ Data string }
	err := b.with(ctx, func() error {
		return b.call(ctx, "Page.captureScreenshot", object{"format": "jpeg", "quality": 85}, &shot)
	})
	return Picture{"jpg", shot.Data}, err
}
