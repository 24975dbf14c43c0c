package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// A browser is one tab of real Chromium. Selectors are Playwright's, and each step waits for its element to show.
// An error in the console fails the test, unless [browser.excuse] has taken it.
type browser struct {
	t       testing.TB
	orders  *json.Encoder
	answers *json.Decoder
}

// browser starts Chromium with these flags beside its usual ones. It can look up no name, so it reaches only loopback.
func (s *site) browser(flags ...string) *browser {
	s.t.Helper()
	chromium, err := exec.LookPath("chromium")
	if _, noDriver := os.Stat("../../node_modules/playwright-core"); err != nil || noDriver != nil {
		s.t.Skip("this needs chromium, and npm ci")
	}
	args := []string{"testdata/browser.mjs", chromium, fmt.Sprint(patience.Milliseconds()), "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"}
	cmd := exec.Command(nodeProgram(s.t), append(args, flags...)...)
	cmd.Env, cmd.Stderr = []string{"PATH=/usr/bin:/bin", "HOME=" + s.t.TempDir()}, os.Stderr
	stdin, err := cmd.StdinPipe()
	must(s.t, err)
	stdout, err := cmd.StdoutPipe()
	must(s.t, err)
	must(s.t, cmd.Start())
	b := &browser{s.t, json.NewEncoder(stdin), json.NewDecoder(stdout)}
	s.t.Cleanup(func() {
		defer func() { _, _ = stdin.Close(), cmd.Wait() }()
		b.excuse()
	})
	return b
}

// do gives one of the orders in testdata/browser.mjs.
func (b *browser) do(order ...any) doc {
	b.t.Helper()
	var answer struct {
		Value any
		Error string
	}
	must(b.t, b.orders.Encode(order))
	must(b.t, b.answers.Decode(&answer))
	if answer.Error != "" {
		b.t.Fatalf("%q: %s", order, answer.Error)
	}
	return doc{b.t, answer.Value}
}

func (b *browser) open(url string)            { b.t.Helper(); b.do("open", url) }
func (b *browser) click(selector string)      { b.t.Helper(); b.do("click", selector) }
func (b *browser) fill(selector, text string) { b.t.Helper(); b.do("fill", selector, text) }
func (b *browser) eval(expression string) doc { b.t.Helper(); return b.do("eval", expression) }

// see gives an element's text, and miss waits until it does not show.
func (b *browser) see(selector string) string {
	b.t.Helper()
	return fmt.Sprint(b.do("see", selector).value)
}
func (b *browser) miss(selector string) { b.t.Helper(); b.do("miss", selector) }

// named selects by role and name, as a screen reader finds things.
func named(role, name string) string { return fmt.Sprintf("role=%s[name=%q]", role, name) }

// excuse takes the console's errors so far, and fails for each that has none of these texts.
func (b *browser) excuse(expected ...string) {
	b.t.Helper()
next:
	for _, logged := range b.do("errors").value.([]any) {
		for _, text := range expected {
			if strings.Contains(logged.(string), text) {
				continue next
			}
		}
		b.t.Errorf("the console says: %s", logged)
	}
}

// audit fails for what axe-core counts as serious.
func (b *browser) audit() {
	b.t.Helper()
	for _, violation := range b.do("audit").value.([]any) {
		b.t.Errorf("%s: %s", b.eval("location.href"), violation)
	}
}
