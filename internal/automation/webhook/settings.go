package webhook

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/automation/sop"
)

const (
	minSecretBytes   = 16
	defaultPerMinute = 60
)

// Settings is the config's "hooks" section.
type Settings struct {
	Enabled *bool `json:"enabled"`
	// Token opens /hooks/agent and /hooks/wake, which AllowedAgentIDs, Owner and PerMinute are for too.
	Token           string   `json:"token"`
	AllowedAgentIDs []string `json:"allowedAgentIds"`
	Owner           bool     `json:"owner"`
	PerMinute       int      `json:"perMinute"`

	Inbound map[string]Hook `json:"inbound"`
}

// A Hook is hooks.inbound.<name>.
type Hook struct {
	// A request carries Secret, or is signed with HMAC.
	Secret          string `json:"secret"`
	HMAC            string `json:"hmac"`
	SignatureHeader string `json:"signatureHeader"`
	PerMinute       int    `json:"perMinute"`

	AgentID string `json:"agentId"`
	Prompt  string `json:"prompt"`
	SOP     string `json:"sop"`
	// Owner lends the run the owner's rights.
	Owner bool `json:"owner"`

	Channel string `json:"channel"`
	To      any    `json:"to"`
}

// Validate checks the settings against the agents that there are, and the gateway's own token.
func (s Settings) Validate(agents []string, gatewayToken string) error {
	checkSecret := func(key, secret string) error {
		if secret = strings.TrimSpace(secret); len(secret) < minSecretBytes || secret == gatewayToken {
			return fmt.Errorf("%s must be at least %d characters long, and not the gateway's token", key, minSecretBytes)
		}
		return nil
	}
	var problems []error
	if s.Token != "" {
		problems = append(problems, checkSecret("hooks.token", s.Token))
	}
	if s.PerMinute < 0 {
		problems = append(problems, errors.New("hooks.perMinute must not be negative"))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Inbound)) {
		hook, key := s.Inbound[name], "hooks.inbound."+name
		if err := cmp.Or(hook.validate(name, agents), checkSecret("its secret", hook.Secret+hook.HMAC)); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", key, err))
		}
	}
	return errors.Join(problems...)
}

func (h Hook) validate(name string, agents []string) error {
	switch {
	case !sop.ValidName().MatchString(name) || name == agentHook || name == wakeHook:
		return errors.New(`a name is letters, digits, - and _, and not "agent" or "wake"`)
	case (h.Secret == "") == (h.HMAC == ""):
		return errors.New("it needs either secret, which requests carry, or hmac, which they are signed with")
	case (strings.TrimSpace(h.Prompt) == "") == (h.SOP == ""):
		return errors.New("it needs either a prompt or an sop")
	case h.AgentID != "" && !slices.Contains(agents, strings.ToLower(strings.TrimSpace(h.AgentID))):
		return fmt.Errorf("there is no agent %q", h.AgentID)
	case (h.Channel == "") != (h.To == nil):
		return errors.New("to deliver to a chat it needs both channel and to")
	case h.PerMinute < 0:
		return errors.New("perMinute must not be negative")
	case h.SOP == "":
		return h.action().Validate()
	}
	return nil
}

// action puts the payload after a prompt that does not say where it goes.
func (h Hook) action() sop.Action {
	if strings.Contains(h.Prompt, "{{") {
		return sop.Action{Prompt: h.Prompt}
	}
	return sop.Action{Prompt: h.Prompt + "\n\n{{ input }}"}
}

// Secrets lists what must not be shown.
func (s Settings) Secrets() []string {
	secrets := []string{strings.TrimSpace(s.Token)}
	for _, hook := range s.Inbound {
		secrets = append(secrets, strings.TrimSpace(hook.Secret+hook.HMAC))
	}
	return secrets
}
