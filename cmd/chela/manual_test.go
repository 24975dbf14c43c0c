package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chela-gateway/chela/internal/store/storetest"
)

const checkout = "../.."

var (
	fencedBlock = regexp.MustCompile("(?ms)^```(\\w*) ?([^\n]*)\n(.*?)^```")
	commandUse  = regexp.MustCompile("(?m)(?:^|`|\\$\\(|&& )chela((?: [a-z][a-z-]*)+)([^`\n#|)]*)")
	linkTarget  = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
)

// manual has each page's text by its path from the checkout.
func manual(t *testing.T) map[string]string {
	pages := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		names, _ := fs.Glob(os.DirFS(checkout), pattern)
		for _, name := range names {
			pages[name] = readFile(t, filepath.Join(checkout, name))
		}
	}
	return pages
}

// A block marked "sh run" runs, after those marked "LANGUAGE file=PATH" above it on its page have been saved.
// A line whose comment starts with "blocked" must fail.
func TestManualsExamplesRun(t *testing.T) {
	t.Parallel()
	for name, page := range manual(t) {
		if !strings.Contains(page, "```sh run\n") {
			continue
		}
		t.Run(name, func(t *testing.T) {
			s := newSandboxSite(t)
			must(t, os.CopyFS(s.path("examples"), os.DirFS(filepath.Join(checkout, "examples"))))
			s.serve()
			for _, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
				if path, isFile := strings.CutPrefix(block[2], "file="); isFile {
					s.write(strings.Replace(path, "~/.chela", "state", 1), block[3])
					s.run("plugins", "reload")
				} else if block[2] == "run" {
					if strings.Contains(block[3], "python") {
						needPrograms(t, "python3")
					}
					cmd := exec.Command("/bin/sh", "-exc", regexp.MustCompile(`(?m)^(.*) # blocked.*$`).ReplaceAllString(block[3], "if $1; then exit 1; fi"))
					cmd.Dir, cmd.Env = s.dir, s.env
					equal(t, "the exit code of\n"+block[3], startProcess(t, cmd).wait(), 0)
				}
			}
		})
	}
}

// A block marked "json5" alone is a config, or members of one.
func TestManualsConfigsLoadWithNoUnknownKey(t *testing.T) {
	t.Parallel()
	for name, page := range manual(t) {
		for i, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
			if block[1] != "json5" || block[2] != "" {
				continue
			}
			t.Run(fmt.Sprint(name, "/", i), func(t *testing.T) {
				s, config := newSite(t), block[3]
				if !strings.HasPrefix(config, "{") {
					config = "{" + config + "}"
				}
				for _, variable := range regexp.MustCompile(`\$\{(\w+)\}`).FindAllStringSubmatch(config, -1) {
					s.env = append(s.env, variable[1]+"=123456:a-value-that-is-long-enough")
				}
				// No address in it may be reached, so each becomes one of the test's own.
				config = regexp.MustCompile(`https?://[^/"]+`).ReplaceAllString(config, s.gates.url)
				if database := regexp.MustCompile(`postgres://[^"]+`); database.MatchString(config) {
					config = database.ReplaceAllLiteralString(config, storetest.Postgres(t))
				}
				s.write("state/chela.json", config)
				s.json("gateway", "call", "cron.status")
				log, _ := os.ReadFile(s.path("state/logs/gateway.log"))
				mentions(t, string(log), "!unknown key")
			})
		}
	}
}

// Messages tell people what to run next, so they are held to this too.
func TestEveryCommandThatIsNamedExists(t *testing.T) {
	s, texts := newSite(t), manual(t)
	delete(texts, "docs/compatibility.md") // It names the commands of plugins.
	for _, root := range []string{"internal", "builtin"} {
		must(t, fs.WalkDir(os.DirFS(checkout), root, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !strings.Contains(name, "test") {
				texts[name] = readFile(t, filepath.Join(checkout, name))
			}
			return err
		}))
	}
	helps := map[string]string{}
	helpFor := func(path []string) string {
		key := strings.Join(path, " ")
		if helps[key] == "" {
			helps[key] = s.run(append(slices.Clone(path), "--help")...)
		}
		return helps[key]
	}
	for name, text := range texts {
		for _, use := range commandUse.FindAllStringSubmatch(text, -1) {
			var path []string
			for word := range strings.FieldsSeq(use[1]) {
				if !strings.Contains(helpFor(path), "Available Commands:") {
					break
				}
				if !strings.Contains(helpFor(path), "\n  "+word+" ") {
					t.Errorf("%s names `chela%s`, but there is no command %q", name, use[1], word)
					break
				}
				path = append(path, word)
			}
			ours, _, _ := strings.Cut(use[2], " -- ")
			for _, flag := range regexp.MustCompile(`\s(--[a-z][a-z0-9-]*)`).FindAllStringSubmatch(regexp.MustCompile(`'.*'|".*`).ReplaceAllString(ours, ""), -1) {
				if !strings.Contains(helpFor(path), flag[1]+" ") {
					t.Errorf("%s gives `chela%s` the flag %s, which it lacks", name, use[1], flag[1])
				}
			}
		}
	}
}

func TestManualsLinksLeadSomewhere(t *testing.T) {
	pages := manual(t)
	anchorsOf := func(page string) (anchors []string) {
		for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
			anchors = append(anchors, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
		}
		return anchors
	}
	for name, page := range pages {
		for _, link := range linkTarget.FindAllStringSubmatch(fencedBlock.ReplaceAllString(page, ""), -1) {
			target := name
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(name), link[1])
			}
			if _, err := os.Stat(filepath.Join(checkout, target)); err != nil || link[2] != "" && !slices.Contains(anchorsOf(pages[target]), link[2]) {
				t.Errorf("%s has the broken link %s", name, link[0])
			}
		}
	}
}
