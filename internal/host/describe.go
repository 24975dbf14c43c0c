package host

// ManifestAt says what the plugin at a path says of itself, as far as that can be read. It builds and runs nothing.
func (h *Host) ManifestAt(path string) Manifest { return h.read(path).Manifest }

// ChangedFiles compares two versions of a plugin's folder. A tree of dependencies counts as one file, whose name ends in a slash.
func ChangedFiles(oldDir, newDir string) (changes map[string]string, err error) {
	was, err := digestFiles(oldDir)
	if err != nil {
		return nil, err
	}
	is, err := digestFiles(newDir)
	return Compare(was, is), err
}

// The ways in which a named thing can differ between two versions.
const (
	Added   = "added"
	Changed = "changed"
	Removed = "removed"
)

// Compare takes digests by name, and says of each name that differs how it does.
func Compare(was, is map[string]string) map[string]string {
	changes := map[string]string{}
	for name := range was {
		if _, stays := is[name]; !stays {
			changes[name] = Removed
		}
	}
	for name, digest := range is {
		if old, existed := was[name]; !existed {
			changes[name] = Added
		} else if old != digest {
			changes[name] = Changed
		}
	}
	return changes
}
