package bundler

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/grant"
)

// signs are what in a bundle points to each need. They only word the question
// that the owner is asked: what they miss is denied at run time.
var signs = map[grant.Grant][]string{
	grant.Net:       append(importOf(`net|tls|https?|http2`), `\bfetch\b`, `globalThis\.WebSocket\b`),
	grant.Workspace: importOf(`fs|fs/promises`),
	grant.Exec:      append(importOf(`child_process`), `\brunCommandWithTimeout\b`),
	grant.Conversation: {
		`\.on\??\.?\(\s*"((before|after)_(tool_call|compaction)|message_(received|sending|sent)|session_(start|end)|` +
			`llm_(input|output)|agent_end|subagent_ended|tool_result_persist|before_(prompt_build|agent_start|reset|dispatch|model_resolve|message_write))"`,
		`\bregister((ContextEngine|MemoryCapability|MemoryPromptSection)\b|Hook\()`, `registerPluginHooksFromDir`, `enqueueSystemEvent`,
	},
	grant.Agent: {
		`\brunEmbedded(Pi)?Agent\b`, `\bsubagent\??\.run\b`, `\bllm\??\.complete\b`, `\btts\??\.textToSpeech(Telephony)?\b`,
		`\benqueueSystemEvent\b`, `\bsendMessage(Telegram|Slack|Discord|Signal|WhatsApp)\b`,
	},
}

const (
	// A bundle has no comments but the one with which esbuild heads each file.
	fileHeading = "\n// "
	urlLiteral  = `\bhttps?://(?:\[[0-9A-Fa-f:.]+\]|[\w.-]+)(?::\d+|/\w)`
	variable    = `\benv\??(?:\.([A-Z][A-Z0-9_]*)\b|\["(\w+)"\])`
)

func importOf(modules string) []string {
	call := `\("(node:)?(` + modules + `)"\)`
	return []string{`__chela\.builtin` + call, `require\w*` + call}
}

// findAll gives each match of a pattern, with its groups. A pattern should begin with plain letters, which are
// found a hundred times faster in a large bundle. So a \b before them is checked here.
func findAll(pattern, code string) (matches [][]string) {
	pattern, startsWord := strings.CutPrefix(pattern, `\b`)
	compiled := regexp.MustCompile(pattern)
	for _, span := range compiled.FindAllStringIndex(code, -1) {
		if !startsWord || span[0] == 0 || !syntax.IsWordChar(rune(code[span[0]-1])) {
			matches = append(matches, compiled.FindStringSubmatch(code[span[0]:span[1]]))
		}
	}
	return matches
}

// needsOf works out the grants that a bundle looks like needing.
func needsOf(code string) grant.Set {
	code = withoutFiles(code, "^"+guestScheme+"(modules|openclaw)/") // Our stand-ins mention much that a plugin does not use.
	own := withoutFiles(code, "(^|/)node_modules/")
	needs := needsShown(signs, code, own)
	// Packages check many variables in passing; those show up if they are really read.
	for _, match := range findAll(variable, own) {
		if need, matters := grant.ForVariable(match[1] + match[2]); matters {
			needs = append(needs, need)
		}
	}
	return grant.NewSet(needs)
}

// needsShown gives the needs whose signs are in code, and the local addresses that it names. own is the part that is no package's.
func needsShown(signs map[grant.Grant][]string, code, own string) grant.Set {
	var needs grant.Set
	for need, patterns := range signs {
		if slices.ContainsFunc(patterns, func(sign string) bool { return findAll(sign, code) != nil }) {
			needs = append(needs, need)
		}
	}
	if needs.Has(grant.Net) {
		for _, match := range findAll(urlLiteral, code) {
			literal := match[0]
			// Cloud SDKs name their metadata service, which nobody should be told to grant on that account.
			if need, local := grant.ForURL(literal); local && (need.Unasked() || strings.Contains(own, literal)) {
				needs = append(needs, need)
			}
		}
	}
	return needs
}

// withoutFiles leaves out of a bundle the files whose names match.
func withoutFiles(code, names string) string {
	unwanted := regexp.MustCompile(names)
	var kept strings.Builder
	for _, file := range strings.Split("\n"+code, fileHeading)[1:] {
		if name, _, _ := strings.Cut(file, "\n"); !unwanted.MatchString(name) {
			kept.WriteString(fileHeading + file)
		}
	}
	return kept.String()
}
