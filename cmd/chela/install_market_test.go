package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chela-gateway/chela/internal/install/npm/npmtest"
)

const marketplaceFile = ".claude-plugin/marketplace.json"

// skillBundle is a plugin with no manifest, whose one skill has this name.
func skillBundle(name string) npmtest.Files {
	return npmtest.Files{"skills/" + name + "/SKILL.md": "---\nname: " + name + "\ndescription: About " + name + ".\n---\nBe brief."}
}

func (f *forge) useMarketplaces(places ...string) {
	f.configure(fmt.Sprintf(`plugin_marketplaces: ["%s"]`, strings.Join(places, `", "`)))
}

func TestMarketplaceInstallsEachKindOfSource(t *testing.T) {
	f := newForge(t)
	pinned := f.commit("far", "deep/er", skillBundle("old"))
	f.commit("far", "deep/er", skillBundle("new"))
	f.commit("whole", "", skillBundle("whole"))
	zipped := npmtest.Zip("", skillBundle("zipped"))
	f.write("forge/files/download", string(zipped))
	f.registry.Publish("@acme/packed@1.2.0", "", skillBundle("packed"))
	f.commit("shop", "plugins/near", skillBundle("near"))
	f.commit("shop", "", skillBundle("chosen"))
	f.commit("shop", "", skillBundle("passed-over"))
	f.commit("shop", "", npmtest.Files{marketplaceFile: fmt.Sprintf("\ufeff"+`{"name": "shop", "metadata": {"pluginRoot": "./plugins"}, "renames": {"former": "near"}, "plugins": [
		{"name": "near", "source": "near", "version": "3.0.0", "description": "Reviews pull requests."},
		{"name": "loose", "source": "./", "strict": false, "skills": ["./skills/chosen"], "tags": ["spreadsheet"]},
		{"name": "whole", "source": {"source": "url", "url": "%[1]s/whole"}},
		{"name": "part", "source": {"source": "git-subdir", "url": "%[1]s/far", "path": "deep/er", "ref": "main", "sha": %[2]q}},
		{"name": "zipped", "source": {"source": "archive", "url": "%[1]s/files/download", "sha256": "%[3]x"}},
		{"name": "packed", "source": {"source": "npm", "package": "@acme/packed", "version": "^1"}}]}`, f.url, pinned, sha256.Sum256(zipped))})
	f.useMarketplaces(f.url + "/shop")
	f.serve()

	f.json("plugins", "search", "pull", "requests").want(`{plugins: [{name: "near", marketplace: "shop", version: "3.0.0"}], warnings: []}`)
	mentions(t, f.run("plugins", "search", "spreadsheet"), "loose@shop", "!near")
	for typed, want := range map[string]string{
		"Former": `{id: "near", version: "3.0.0", skills: ["~near$"]}`, "loose@shop": `{id: "loose", skills: ["~chosen$"]}`,
		"marketplace:whole": `{id: "whole", skills: ["~whole$"]}`, "part": `{skills: ["~old$"]}`, "zipped": `{skills: ["~zipped$"]}`, "packed": `{skills: ["~packed$"]}`,
	} {
		f.json("plugins", "install", typed, "--yes").want(want).want(`{status: "loaded", source: "~^marketplace:.*@shop$"}`)
	}
	equal(t, "how they stand", f.json("plugins", "outdated").at("plugins").pluck("status"), strings.Fields(strings.Repeat("current ", 6)))

	f.registry.Publish("teller@1.0.0", "", teller(`"from npm"`))
	f.json("plugins", "install", "teller@latest", "--yes").want(`{source: "npm:teller@1.0.0"}`)
	mentions(t, f.fail("plugins", "install", "neer@shop", "--yes"), `did you mean "near"?`)
}

func TestAMarketplaceCannotReachBeyondItself(t *testing.T) {
	f := newForge(t)
	hidden := serveTripwire(t)
	f.commit("mine", "", skillBundle("mine"))
	f.write("forge/files/a.zip", string(npmtest.Zip("", skillBundle("a"))))
	var entries []string
	causes := map[string]string{}
	for name, c := range map[string][2]string{
		"up":       {`"./../mine"`, "leads out"},
		"rooted":   {fmt.Sprintf("%q", f.path("forge/mine")), "leads out"},
		"linked":   {`"./linked"`, "leads out"},
		"history":  {`"./.git"`, "leads out"},
		"file":     {fmt.Sprintf(`{"source": "url", "url": "file://%s"}`, f.path("forge/mine")), "may not name"},
		"option":   {`{"source": "url", "url": "--upload-pack=x"}`, "is not a GitHub repository"},
		"private":  {`{"source": "url", "url": "` + hidden + `/r"}`, "neither a public address"},
		"download": {`{"source": "archive", "url": "` + hidden + `/a.zip"}`, "neither a public address"},
		"registry": {`{"source": "npm", "package": "a", "registry": "` + hidden + `"}`, "neither a public address"},
		"altered":  {`{"source": "archive", "url": "` + f.url + `/files/a.zip", "sha256": "` + strings.Repeat("0", 64) + `"}`, "its marketplace says"},
		"program":  {`{"source": "command", "command": "true"}`, "runs none"},
	} {
		entries, causes[name] = append(entries, fmt.Sprintf(`{"name": %q, "source": %s}`, name, c[0])), c[1]
	}
	f.commit("clone", "", npmtest.Files{"linked/loot": "-> ../../mine", marketplaceFile: `{"name": "clone", "plugins": [{}, ` + strings.Join(entries, ",") + `]}`})
	f.write("forge/files/list.json", `{"name": "list", "plugins": [{"name": "relative", "source": "./a"}, {"name": "up", "source": "./"}]}`)
	f.useMarketplaces("../forge/clone", f.url+"/files/list.json")
	f.serve()
	for name, cause := range causes {
		mentions(t, f.fail("plugins", "install", name+"@clone", "--yes"), cause)
	}
	mentions(t, f.fail("plugins", "install", "relative", "--yes"), "name the repository")
	mentions(t, f.fail("plugins", "install", "up", "--yes"), "up@clone or up@list")
	f.json("plugins", "search", "program").want(`{plugins: [{problem: "~runs none"}], warnings: ["~plugins.0 is left out"]}`)
	f.hasNoPlugins()
}

func TestAnUnreadableMarketplaceDoesNotHandItsNamesToNpm(t *testing.T) {
	f := newForge(t)
	mentions(t, f.fail("plugins", "search"), "plugin_marketplaces")
	f.registry.Publish("teller@1.0.0", "", teller(`""`))
	f.commit("good", "p", skillBundle("p"))
	f.commit("good", "", npmtest.Files{".github/plugin/marketplace.json": `{"name": "good", "plugins": [{"name": "p", "source": "p"}]}`})
	f.useMarketplaces(f.url+"/gone", f.path("forge/good/.github/plugin/marketplace.json"))
	mentions(t, f.fail("plugins", "install", "teller", "--yes"), "/gone cannot be read", "npm:NAME")
	equal(t, "requests to the registry", len(f.registry.Requests("")), 0)
	f.json("plugins", "search").want(`{plugins: [{name: "p"}], warnings: ["~/gone cannot be read"]}`)
	f.run("plugins", "install", "p@good", "--yes")
	f.run("plugins", "install", "npm:teller", "--yes")
}

func TestOutdatedOnlyLooksAndUpdateWaitsWhenItNeedsMore(t *testing.T) {
	f := newForge(t)
	first := f.commit("repo", "p", teller(`"first"`))
	f.run("plugins", "install", f.url+"/repo#:p", "--yes")
	f.writePlugin("by-hand", "export default () => {}")
	f.commit("repo", "", npmtest.Files{"README.md": "Not a part of it."})
	f.json("plugins", "outdated").want(`{plugins: [{id: "teller", status: "current"}]}`)
	mentions(t, f.fail("plugins", "update", "by-hand"), "has no source")

	f.commit("repo", "p", npmtest.Files{"notes.md": "New."})
	second := f.commit("repo", "p", teller(`"second"`))
	mentions(t, f.run("plugins", "outdated"), "outdated", first[:7], second[:7])
	f.tells("first")
	f.run("plugins", "disable", "teller")
	f.json("plugins", "update").want(`{plugins: [{status: "updated", changes: {files: {"index.js": "changed", "notes.md": "added"}, grants: []}}]}`)
	f.json("plugins", "inspect", "teller").want(`{status: "disabled"}`)
	f.run("plugins", "enable", "teller")
	f.tells("second")

	must(t, os.Remove(f.path("forge/repo/p/notes.md")))
	f.commit("repo", "p", teller(`Date.now() ? "third" : await fetch(String(Date.now()))`))
	mentions(t, f.fail("plugins", "update"), "files removed:", "notes.md", "newly needs:", "net", "needs your agreement")
	f.tells("second")
	f.run("plugins", "update", "teller", "--yes")
	f.json("plugins", "inspect", "teller").want(`{grants: ["net"]}`)
	f.tells("third")

	f.commit("repo", "p", npmtest.Files{"index.js": "export default ("})
	mentions(t, f.fail("plugins", "update", "--yes"), "was not installed")
	f.commit("repo", "p", teller(`"renamed"`))
	f.commit("repo", "p", npmtest.Files{"openclaw.plugin.json": `{"id": "by-hand", "configSchema": {}}`})
	mentions(t, f.fail("plugins", "update", "--yes"), "now has the plugin by-hand")
	f.tells("third")
	equal(t, "stagings", f.stagings(), nil)
}

func TestUpdateFollowsNpmRangesAndAsksBeforeAnApprovedHookChanges(t *testing.T) {
	f := newForge(t)
	f.registry.Publish("teller@1.0.0", "", teller(`"1.0"`))
	f.run("plugins", "install", "teller@^1", "--yes")
	guard := func(script string) npmtest.Files {
		return npmtest.Files{"guard.sh": script, "hooks/hooks.json": `{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "sh ${CLAUDE_PLUGIN_ROOT}/guard.sh"}]}]}}`}
	}
	f.commit("shop", "guard", guard("exit 0"))
	f.commit("shop", "", npmtest.Files{marketplaceFile: `{"name": "shop", "plugins": [{"name": "guard", "source": "./guard"}]}`})
	f.useMarketplaces(f.url + "/shop#main")
	f.run("plugins", "install", "guard", "--yes")
	f.run("plugins", "approve", "guard", "--yes")

	f.registry.Publish("teller@1.1.0", "", teller(`"1.1"`))
	f.registry.Publish("teller@2.0.0", "", teller(`"2.0"`))
	f.commit("shop", "guard", guard("exit 2"))
	mentions(t, f.fail("plugins", "update"), "1.0.0 → 1.1.0", "hooks and servers changed:", "guard: it needs your agreement")
	f.json("plugins", "inspect", "guard").want(`{items: [{approved: true}]}`)
	f.run("plugins", "update", "--yes")
	f.json("plugins", "inspect", "guard").want(`{items: [{approved: false}]}`)
	f.tells("1.1")
}
