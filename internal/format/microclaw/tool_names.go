package microclaw

// OurTool gives Chela's name for one of MicroClaw's tools.
func OurTool(theirs string) string {
	for ours, tool := range toolNames() {
		if tool.Name == theirs {
			return ours
		}
	}
	return theirs
}
