package main

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chela-gateway/chela/internal/install/npm/npmtest"
)

// A forge is a site with git on its PATH, and a server that has the repositories and files of its folder "forge".
type forge struct {
	*site
	url      string
	registry *npmtest.Registry
}

func newForge(t *testing.T) *forge {
	needPrograms(t, "git")
	s, registry := newRegistrySite(t)
	program, err := exec.LookPath("git")
	must(t, err)
	s.env = append(s.env, "PATH="+filepath.Dir(s.executable())+string(os.PathListSeparator)+filepath.Dir(program))
	routes := http.NewServeMux()
	routes.Handle("/", &cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + s.path("forge"), "GIT_HTTP_EXPORT_ALL=1"}, Stderr: t.Output()})
	routes.Handle("/files/", http.FileServer(http.Dir(s.path("forge"))))
	routes.HandleFunc("/private/", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", "Basic")
		w.WriteHeader(http.StatusUnauthorized)
	})
	return &forge{s, serveLocally(t, routes), registry}
}

func (f *forge) git(repository string, args ...string) string {
	f.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = f.path("forge/"+repository), []string{"GIT_CONFIG_NOSYSTEM=1"}
	p := startProcess(f.t, cmd)
	equal(f.t, "the exit code of git "+args[0], p.wait(), 0)
	return strings.TrimSpace(p.stdout.String())
}

// commit writes files into a folder of a repository, where "-> TARGET" makes a link, and returns the commit.
func (f *forge) commit(repository, folder string, files npmtest.Files) string {
	f.t.Helper()
	for name, content := range files {
		name = filepath.Join("forge", repository, folder, name)
		f.write(name, content)
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			must(f.t, os.Remove(f.path(name)))
			must(f.t, os.Symlink(target, f.path(name)))
		}
	}
	f.git(repository, "-c", "init.defaultBranch=main", "init", "--quiet")
	f.git(repository, "add", "--all")
	f.git(repository, "commit", "--quiet", "--message=change")
	return f.git(repository, "rev-parse", "HEAD")
}

func (s *site) hasNoPlugins() {
	s.t.Helper()
	entries, _ := os.ReadDir(s.path("state/extensions"))
	equal(s.t, "what is in extensions/", len(entries), 0)
}

// serveTripwire starts a server that fails the test if it is asked anything.
func serveTripwire(t *testing.T) string {
	var asked atomic.Bool
	t.Cleanup(func() { equal(t, "whether the unnamed server was asked", asked.Load(), false) })
	return serveLocally(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { asked.Store(true) }))
}

func TestInstallFromARepositoryByBranchTagAndCommit(t *testing.T) {
	f := newForge(t)
	first := f.commit("repo", "plugins/teller", teller(`"first"`))
	f.git("repo", "tag", "--annotate", "v1", "--message=one")
	f.commit("repo", "", npmtest.Files{"shared/word.js": `module.exports = "linked"`, "plugins/teller/word.js": "-> ../../shared/word.js"})
	f.commit("repo", "plugins/teller", teller(`require("./word.js")`))
	mentions(t, f.fail("plugins", "install", f.url+"/repo#:plugins/teller"), "add --yes")

	for _, c := range [][2]string{{"", "linked"}, {"v1", "first"}, {"main", "linked"}, {first, "first"}} {
		f.run("plugins", "install", f.url+"/repo#"+c[0]+":plugins/teller", "--yes")
		f.tells(c[1])
	}
	f.json("plugins", "outdated").want(`{plugins: [{id: "teller", status: "pinned", installed: "` + first[:7] + `"}]}`)
	equal(t, "files in the workspace", len(f.filesUnder("state/workspace")), 0)

	// The id brings secrets and grants with it, so another repository cannot take it over.
	f.commit("other", "", teller(`"impostor"`))
	mentions(t, f.fail("plugins", "install", "file://"+f.path("forge/other"), "--yes"), "belongs to the plugin from "+f.url)
	f.run("plugins", "uninstall", "teller")
	f.run("plugins", "install", "file://"+f.path("forge/other"), "--yes")
	f.tells("impostor")
}

func (s *site) filesUnder(dir string) []string {
	found, _ := filepath.Glob(s.path(dir + "/*"))
	return found
}

func TestABadRepositoryInstallsNothing(t *testing.T) {
	f := newForge(t)
	f.write("secret.txt", canary)
	f.commit("repo", "good", teller(`""`))
	for folder, target := range map[string]string{"up": "../../../secret.txt", "absolute": f.path("secret.txt"), "circle": ".."} {
		f.commit(folder, "p", teller(`""`))
		f.commit(folder, "p", npmtest.Files{"link": "-> " + target})
	}
	f.commit("repo", "", npmtest.Files{"away": "-> " + f.dir})
	hidden := serveTripwire(t)
	mover := serveLocally(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, hidden+r.RequestURI, http.StatusFound)
	}))
	for source, cause := range map[string]string{
		f.url + "/up#:p":                           "leads out",
		f.url + "/absolute#:p":                     "leads out",
		f.url + "/circle#:p":                       "circle",
		f.url + "/repo#:away":                      "leads out",
		f.url + "/repo#:good/../..":                "leads out",
		f.url + "/repo#:absent":                    "has no folder absent",
		f.url + "/repo#absent":                     "no branch or tag absent",
		f.url + "/repo#abc1234":                    "all 40 digits",
		f.url + "/repo#" + strings.Repeat("1", 40): "has no commit",
		f.url + "/repo#--upload-pack=x":            "is not a branch",
		f.url + "/absent":                          "not found",
		f.url + "/private/repo":                    "or it is private",
		mover + "/repo":                            "neither a public address",
		mover + "/plugin.zip":                      "neither a public address",
	} {
		mentions(t, f.fail("plugins", "install", source, "--yes"), cause)
	}
	mentions(t, f.fail("plugins", "install", f.url+"/repo#:good", "--yes", "--sha256", strings.Repeat("0", 64)), "pin it with #COMMIT")
	f.hasNoPlugins()
	equal(t, "copies of the secret", f.filesHolding(canary), nil)
}

func TestGitHeedsNeitherTheUsersConfigNorTheRepositorysAttributes(t *testing.T) {
	f := newForge(t)
	f.commit("repo", "", teller(`"plain"`))
	f.commit("repo", "", npmtest.Files{"notes.txt": "one\n", ".gitattributes": "* text eol=crlf filter=mark export-ignore\n"})
	mark := "touch " + f.path("ran")
	f.write("home/hooks/post-checkout", "#!/bin/sh\n"+mark)
	must(t, os.Chmod(f.path("home/hooks/post-checkout"), 0o700))
	f.write("home/.gitconfig", fmt.Sprintf("[core]\nhooksPath = %s\n[filter \"mark\"]\nsmudge = %s\n[url %q]\ninsteadOf = %s\n", f.path("home/hooks"), mark, serveTripwire(t), f.url))
	f.env = append(f.env, "GIT_CONFIG_GLOBAL="+f.path("home/.gitconfig"), "GIT_WORK_TREE="+f.path("home"))
	f.run("plugins", "install", f.url+"/repo", "--yes")
	equal(t, "the file", readFile(t, f.path("state/extensions/teller/notes.txt")), "one\n")
	if _, err := os.Stat(f.path("ran")); err == nil {
		t.Fatal("a hook or a filter ran")
	}
}

func TestInstallFromTheAddressOfAnArchive(t *testing.T) {
	f := newForge(t)
	data := npmtest.Zip("teller-1.0/", teller(`"zipped"`))
	f.write("forge/files/teller-1.0.zip", string(data))
	f.write("forge/files/teller-1.1.zip", string(npmtest.Zip("", teller(`"next"`))))
	f.write("forge/files/climber.zip", string(npmtest.Zip("../", teller(`""`))))
	address, sum := f.url+"/files/teller-1.0.zip", fmt.Sprintf("%x", sha256.Sum256(data))
	mentions(t, f.fail("plugins", "install", address, "--yes", "--sha256", strings.Repeat("0", 64)), "fails its integrity check", sum)
	mentions(t, f.fail("plugins", "install", f.url+"/files/climber.zip", "--yes"), "leads out")
	mentions(t, f.fail("plugins", "install", f.url+"/files/absent.tgz", "--yes"), "404")
	f.hasNoPlugins()
	f.run("plugins", "install", address, "--yes", "--sha256", sum)
	f.tells("zipped")
	f.json("plugins", "update").want(`{plugins: [{status: "pinned"}]}`)
	f.run("plugins", "install", f.url+"/files/teller-1.1.zip", "--yes")
	f.tells("next")
}
