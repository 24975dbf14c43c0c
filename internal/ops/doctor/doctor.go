// Package doctor looks a gateway over, and says how to mend what is wrong.
package doctor

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/host"
	"github.com/chela-gateway/chela/internal/isolate"
	"github.com/chela-gateway/chela/internal/llm"
	"github.com/chela-gateway/chela/internal/sandbox"
	"github.com/chela-gateway/chela/internal/session"
	"github.com/chela-gateway/chela/internal/text"
)

const modelTimeout = 30 * time.Second

// The levels of a [Finding].
const (
	OK   = "ok"
	Warn = "warn"
	Fail = "fail"
)

// A Finding is the result of one check.
type Finding struct {
	Area    string `json:"area"`
	Level   string `json:"level"`
	Message string `json:"message"`
	// Fix is empty where the message has the cure in it.
	Fix string `json:"fix,omitempty"`
}

// Report is all the findings.
type Report struct {
	Findings []Finding `json:"findings"`
}

// Config reports on the config file.
func Config(file string, warnings []string, rejected error) (findings []Finding) {
	if rejected != nil {
		findings = append(findings, Finding{"config", Fail, rejected.Error(), "correct " + file})
	}
	for _, warning := range warnings {
		findings = append(findings, Finding{"config", Warn, warning, "correct " + file})
	}
	if _, err := os.Stat(file); err != nil && findings == nil {
		return []Finding{withoutConfig(file)}
	} else if findings == nil {
		return []Finding{{"config", OK, file + " is in force", ""}}
	}
	return findings
}

// withoutConfig looks for a file that was meant to be the config, but is named for its syntax.
func withoutConfig(file string) Finding {
	for _, extension := range []string{".json5", ".jsonc", ".yaml", ".yml"} {
		if other := strings.TrimSuffix(file, filepath.Ext(file)) + extension; home.IsFile(other) {
			return Finding{"config", Warn, other + " is not read", "name it with --config, or write it as JSON5 in " + file}
		}
	}
	return Finding{"config", OK, "there is no " + file + ", so only the defaults and what commands have set apply", ""}
}

// Elsewhere reports on the configs and plugins of other gateways, where their guides have people put them.
func Elsewhere(ownConfig string, configs, advice []string) (findings []Finding) {
	for _, file := range configs {
		if _, err := os.Stat(file); err == nil && home.RealPath(file) != home.RealPath(ownConfig) {
			findings = append(findings, Finding{"config", OK, file + " is another gateway's, and only `chela import` reads it; Chela's is " + ownConfig, ""})
		}
	}
	for _, sentence := range advice {
		findings = append(findings, Finding{"plugins", Warn, sentence, ""})
	}
	return findings
}

// Plugins reports on each plugin.
func Plugins(reports []host.Report) (findings []Finding) {
	for _, report := range reports {
		area := "plugin " + report.ID
		switch {
		case report.Error != "":
			findings = append(findings, Finding{area, Fail, report.Error, fmt.Sprintf("mend that, or run `chela plugins disable %s`", report.ID)})
		case len(report.Warnings) == 0 || report.Status == host.StatusDisabled:
			findings = append(findings, Finding{area, OK, string(report.Status), ""})
		default:
			for _, warning := range report.Warnings {
				findings = append(findings, Finding{area, Warn, warning, ""})
			}
		}
	}
	return findings
}

// Models sends each model that an agent names one short message.
func Models(ctx context.Context, cfg *session.Config) (findings []Finding) {
	tried := map[string]bool{}
	for _, id := range cfg.IDs() {
		choice := cfg.Agents[id].Model
		for _, name := range append([]string{choice.Primary}, choice.Fallbacks...) {
			if !tried[name] {
				tried[name] = true
				findings = append(findings, tryModel(ctx, cfg.Models, name))
			}
		}
	}
	return findings
}

func tryModel(ctx context.Context, router *llm.Router, name string) Finding {
	chain, err := router.Chain(llm.Choice{Primary: name})
	if err != nil {
		return Finding{"model", Warn, err.Error(), ""}
	}
	began := time.Now()
	if err := isolate.Do(ctx, modelTimeout, chain.Try); err != nil {
		return Finding{"model", Fail, err.Error(), "check the key and the address of " + chain.Name()}
	}
	return Finding{"model", OK, fmt.Sprintf("%s answered in %s", chain.Name(), time.Since(began).Round(time.Millisecond)), ""}
}

// Files reports on who else can get at the state.
func Files(state home.Dir, configFile string) (findings []Finding) {
	if runtime.GOOS == "windows" {
		return []Finding{{"files", Warn, "access lists are not checked on Windows", "keep " + string(state) + " in your own profile"}}
	}
	for _, path := range []string{string(state), state.Token(), state.VaultKey(), state.Database(), configFile} {
		info, err := os.Stat(path)
		if err != nil || info.Mode().Perm()&0o077 == 0 {
			continue
		}
		// The folder's listing is harmless, and the config holds only what its owner chose to put there.
		level := Fail
		if (info.IsDir() || path == configFile) && info.Mode().Perm()&0o002 == 0 {
			level = Warn
		}
		findings = append(findings, Finding{"files", level, fmt.Sprintf("%s is open to other users (mode %o)", path, info.Mode()&fs.ModePerm), "chmod go-rwx " + text.ShellQuote(path)})
	}
	if findings == nil {
		return []Finding{{"files", OK, "the state in " + string(state) + " is private", ""}}
	}
	return findings
}

// Containment reports which of the sandbox's mechanisms hold on this machine, by trying them.
func Containment() []Finding {
	report := sandbox.Probe()
	findings := []Finding{{"sandbox", OK, "programs run in the mode " + string(report.Mode), ""}}
	if report.Mode == sandbox.Unconfined {
		findings[0] = Finding{"sandbox", Warn, "programs cannot be confined here, so exec and plugins' programs are refused; JavaScript plugins stay confined",
			"to run them unconfined, grant host, as in `chela plugins grant chela-exec host`"}
	}
	for _, check := range report.Checks {
		if check.Holds {
			findings = append(findings, Finding{"sandbox", OK, check.Name, ""})
		} else {
			findings = append(findings, Finding{"sandbox", Warn, "it does not hold that " + check.Name + ": " + check.Why, check.Fix})
		}
	}
	return findings
}
