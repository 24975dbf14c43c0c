package importer

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/chela-gateway/chela/internal/config"
	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/llm"
	"github.com/chela-gateway/chela/internal/secret/redact"
	"github.com/chela-gateway/chela/internal/text"
)

// A Secret is a text that belongs in the vault.
type Secret string

// Unresolved stands for a value that the source only refers to, and says why it could not be had.
type Unresolved string

var (
	// opaque matches a long word of letters and digits, which may be a key under any name.
	opaque    = text.Pattern(`(^|[/=@])[\w+-]*([A-Za-z]\d|\d[A-Za-z])[\w+]{18,}`)
	shorthand = text.Pattern(`^\$([A-Z][A-Z0-9_]*)$`)
	envLine   = text.Pattern(`(?m)^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*("(?:[^"\\]|\\.)*"|'[^']*'|[^#\r\n]*)`)
)

func looksSecret(key, value string) bool {
	return value != "" && (redact.NamesCredential(key) || redact.HasCredential(value) || opaque().MatchString(value) && !filepath.IsAbs(value))
}

// markSecrets goes by a text's key, the flag before it, and its shape.
func markSecrets(key string, value any) any {
	switch value := value.(type) {
	case config.Tree:
		marked := config.Tree{}
		for name, member := range value {
			marked[name] = markSecrets(name, member)
		}
		return marked
	case []any:
		marked := make([]any, len(value))
		for i, item := range value {
			marked[i] = markSecrets(strings.TrimSuffix(key, "s"), item)
			if flag, _ := value[max(i-1, 0)].(string); i > 0 && strings.HasPrefix(flag, "-") {
				marked[i] = markSecrets(flag, marked[i])
			}
		}
		return marked
	case string:
		if looksSecret(key, value) {
			return Secret(value)
		}
	}
	return value
}

// parseEnv reads a .env file.
func parseEnv(content string) map[string]string {
	variables := map[string]string{}
	for _, match := range envLine().FindAllStringSubmatch(content, -1) {
		value := strings.TrimSpace(match[2])
		if unquoted, err := strconv.Unquote(value); err == nil && value[0] == '"' {
			value = unquoted
		} else if len(value) > 1 && strings.ContainsAny(value[:1], `"'`) && value[0] == value[len(value)-1] {
			value = value[1 : len(value)-1]
		}
		variables[match[1]] = value
	}
	return variables
}

// references fills in OpenClaw's ways of pointing at a value.
type references struct {
	source *Source
	// variables are the source's own, stored those of its secret store, and providers its secrets.providers.
	variables, stored map[string]string
	providers         config.Tree
}

func (r references) getenv(name string) string { return cmp.Or(r.variables[name], os.Getenv(name)) }

func (r references) fill(key string, value any) any {
	switch value := value.(type) {
	case config.Tree:
		if kind := textAt(value, "source"); len(value) <= 3 && value["id"] != nil && slices.Contains([]string{"env", "store", "file", "exec"}, kind) {
			return r.follow(kind, textAt(value, "provider"), textAt(value, "id"))
		}
		filled := config.Tree{}
		for name, member := range value {
			filled[name] = r.fill(name, member)
		}
		return filled
	case []any:
		filled := make([]any, len(value))
		for i, item := range value {
			filled[i] = r.fill(key, item)
		}
		return filled
	case string:
		return r.expand(key, value)
	}
	return value
}

func (r references) expand(key, written string) any {
	if redact.NamesCredential(key) {
		written = shorthand().ReplaceAllString(written, "$${$1}")
	}
	isSecret := false
	expanded, unset := config.Expand(config.Tree{key: written}, func(name string) string {
		isSecret = isSecret || looksSecret(name, r.getenv(name))
		return r.getenv(name)
	})
	if len(unset) > 0 {
		return Unresolved(fmt.Sprintf("%s refers to ${%s}, which is not set; set it, and import again", key, unset[0].Name))
	} else if isSecret {
		return Secret(expanded[key].(string))
	}
	return expanded[key]
}

func (r references) follow(kind, provider, id string) any {
	var value string
	switch kind {
	case "env":
		value = r.getenv(id)
	case "store":
		value = r.stored[id]
	case "file":
		value = r.source.secretIn(textAt(r.providers, provider, "path"), id)
	default:
		return Unresolved("a program supplies its secret, and an import runs none; set it up by hand")
	}
	if value == "" {
		return Unresolved(fmt.Sprintf("its secret %s (%s) has no value here; set it, and import again", id, kind))
	}
	return Secret(value)
}

// secretIn reads a file whole or, given a JSON pointer, one value of it.
func (s *Source) secretIn(file, pointer string) string {
	if file = s.resolve(file); !home.IsFile(file) {
		return ""
	}
	if !strings.HasPrefix(pointer, "/") {
		data, _ := text.ReadFile(file)
		return strings.TrimSpace(string(data))
	}
	tree, _ := config.ReadFile(file)
	path := strings.Split(pointer[1:], "/")
	for i, key := range path {
		path[i] = strings.NewReplacer("~1", "/", "~0", "~").Replace(key)
	}
	return textAt(tree, path...)
}

// addKey gives a provider a key, unless it has one.
func (s *Source) addKey(provider, key string) {
	if entry := treeAt(s.Config, "models", "providers", provider); key != "" && textAt(entry, "apiKey") == "" {
		s.set(Secret(key), "models", "providers", provider, "apiKey")
	}
}

// settleKeys keeps each key with the address that it is for. That of a service which needs no address becomes its usual variable.
func (s *Source) settleKeys() {
	for _, id := range []string{"anthropic", "openai"} {
		if address := s.Variables[strings.ToUpper(id)+"_BASE_URL"]; address != "" && textAt(s.Config, "models", "providers", id, "baseUrl") == "" {
			s.set(address, "models", "providers", id, "baseUrl")
		}
		delete(s.Variables, strings.ToUpper(id)+"_BASE_URL")
	}
	for _, id := range sortedKeys(treeAt(s.Config, "models", "providers")) {
		entry, variable := treeAt(s.Config, "models", "providers", id), grant.KeyVariable(id)
		if key := textAt(entry, "apiKey"); key == "" || len(entry) > 1 {
			if entry["baseUrl"] != nil {
				s.addKey(id, s.Variables[variable])
				delete(s.Variables, variable)
			}
		} else if s.Variables[variable], s.Config = key, config.Without(s.Config, "models", "providers", id); !llm.IsBuiltIn(id) {
			s.leave(KindModel, id, fmt.Sprintf(`Chela does not know its address; add models.providers.%s: {baseUrl: "…", apiKey: "${%s}"} to the config`, id, variable))
		}
	}
	for _, name := range sortedKeys(s.Variables) {
		if strings.HasPrefix(name, "OPENCLAW_") || strings.HasPrefix(name, "CLAWDBOT_") {
			delete(s.Variables, name)
		} else if !looksSecret(name, s.Variables[name]) {
			delete(s.Variables, name)
			s.leave(KindSecret, name, "it does not look like a secret; if Chela needs it, put it in Chela's environment")
		}
	}
}
