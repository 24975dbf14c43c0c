package bundler

import (
	"regexp"
	"strings"

	"github.com/chela-gateway/chela/internal/grant"
)

// signs are what in a bundle points to each need. They only word the question
// that the owner is asked: what they miss is denied at run time.
var signs = map[grant.Grant]string{
	grant.Net:       `\bfetch\b|globalThis\.WebSocket\b|` + importOf(`net|tls|https?|http2`),
	grant.Workspace: importOf(`fs|fs/promises`),
	grant.Exec:      `\brunCommandWithTimeout\b|` + importOf(`child_process`),
	grant.Conversation: `\.on\??\.?\(\s*"((before|after)_(tool_call|compaction)|message_(received|sending|sent)|session_(start|end)|` +
		`llm_(input|output)|agent_end|subagent_ended|tool_result_persist|before_(prompt_build|agent_start|reset|dispatch|model_resolve|message_write))"|` +
		`\bregister(ContextEngine|MemoryCapability|MemoryPromptSection)\b|\bregisterHook\(|registerPluginHooksFromDir|enqueueSystemEvent`,
	grant.Agent: `\b(runEmbedded(Pi)?Agent|subagent\??\.run|llm\??\.complete|tts\??\.textToSpeech(Telephony)?|enqueueSystemEvent|sendMessage(Telegram|Slack|Discord|Signal|WhatsApp))\b`,
}

const (
	// A bundle has no comments but the one with which esbuild heads each file.
	fileHeading = `(?m)^// (.+)$`
	urlLiteral  = `\bhttps?://(?:\[[0-9A-Fa-f:.]+\]|[\w.-]+)(?::\d+|/\w)`
	variable    = `\benv\??(?:\.([A-Z][A-Z0-9_]*)\b|\["(\w+)"\])`
)

func importOf(modules string) string {
	return `(__chela\.builtin|require\w*)\("(node:)?(` + modules + `)"\)`
}

// needsOf works out the grants that a bundle looks like needing.
func needsOf(code string) grant.Set {
	code = withoutFiles(code, "^"+guestScheme+"(modules|openclaw)/") // Our stand-ins mention much that a plugin does not use.
	own := withoutFiles(code, "(^|/)node_modules/")
	needs := needsShown(signs, code, own)
	// Packages check many variables in passing; those show up if they are really read.
	for _, match := range regexp.MustCompile(variable).FindAllStringSubmatch(own, -1) {
		if need, matters := grant.ForVariable(match[1] + match[2]); matters {
			needs = append(needs, need)
		}
	}
	return grant.NewSet(needs)
}

// needsShown gives the needs whose signs are in code, and the local addresses that it names. own is the part that is no package's.
func needsShown(signs map[grant.Grant]string, code, own string) grant.Set {
	var needs grant.Set
	for need, sign := range signs {
		if regexp.MustCompile(sign).MatchString(code) {
			needs = append(needs, need)
		}
	}
	if needs.Has(grant.Net) {
		for _, literal := range regexp.MustCompile(urlLiteral).FindAllString(code, -1) {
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
	heading, unwanted := regexp.MustCompile(fileHeading), regexp.MustCompile(names)
	headings := heading.FindAllStringSubmatch(code, -1)
	var kept strings.Builder
	for i, section := range heading.Split(code, -1)[1:] {
		if !unwanted.MatchString(headings[i][1]) {
			kept.WriteString(headings[i][0] + section)
		}
	}
	return kept.String()
}
