package llm

// Speaks reports whether a provider's "api" is supported.
func Speaks(api string) bool {
	_, supported := protocols[api]
	return supported
}
