package host

// Located is a plugin that can say which of its files a fault is in.
type Located interface {
	// Files gives the one that names its tools, and the one that runs them.
	Files() (manifest, code string)
}

// files falls back on the plugin's folder. A compiled-in one has none.
func (r *record) files() (manifest, code string) {
	if located, ok := r.plugin.(Located); ok {
		return located.Files()
	}
	return r.confinement.Code, r.confinement.Code
}
