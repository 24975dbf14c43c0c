package install

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/text"
)

// Approving marks the add-ons that the owner named, whose scripts are then no longer skipped.
func (s Survey) Approving(names []string) (Survey, error) {
	var buildable []string
	for _, addon := range s.Addons {
		if addon.Build != "" {
			buildable = append(buildable, addon.Build)
		}
	}
	for _, name := range names {
		if !slices.Contains(buildable, name) {
			return s, fmt.Errorf("it has no native add-on named %q to build%s", name, text.Suggest(name, buildable))
		}
	}
	s.Addons, s.Scripts = slices.Clone(s.Addons), slices.Clone(s.Scripts)
	for i, addon := range s.Addons {
		if s.Addons[i].Approved = slices.Contains(names, addon.Build); s.Addons[i].Approved {
			s.Scripts = slices.DeleteFunc(s.Scripts, func(script Script) bool { return script.Package == addon.Package })
		}
	}
	return s, nil
}

// HowToBuild words the command that builds the add-ons that cannot work, or is empty if there are none.
// The arguments are the source and the flags that the install already had.
func (s Survey) HowToBuild(arguments ...string) string {
	var names []string
	wanting := false
	for _, addon := range s.Addons {
		if addon.Build != "" && (addon.Approved || !addon.Prebuilt) && !slices.Contains(names, addon.Build) {
			names, wanting = append(names, addon.Build), wanting || !addon.Approved
		}
	}
	if !wanting {
		return ""
	}
	words := []string{"To build in the sandbox, run: chela plugins install"}
	for _, argument := range arguments {
		words = append(words, text.ShellWord(argument))
	}
	for _, name := range names {
		words = append(words, "--build", text.ShellWord(name))
	}
	return strings.Join(words, " ")
}
