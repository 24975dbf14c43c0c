package grant

import "strings"

// KeyVariable names the variable that holds a provider's API key.
func KeyVariable(provider string) string { return strings.ToUpper(provider) + "_API_KEY" }

// KeyIn finds a provider's key among a plugin's variables: in [KeyVariable], or one with the provider's own name.
func KeyIn(env map[string]string, provider string) (key string) {
	for name, value := range env {
		if strings.EqualFold(name, KeyVariable(provider)) {
			return value
		} else if strings.EqualFold(name, provider) {
			key = value
		}
	}
	return key
}
