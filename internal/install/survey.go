package install

import (
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/install/npm"
	"github.com/chela-gateway/chela/internal/text"
)

// A Survey lists what npm would have built or run in a plugin's folder, and Chela does not unless the owner names it.
type Survey struct {
	Addons  []Addon  `json:"nativeAddons,omitempty"`
	Scripts []Script `json:"skippedScripts,omitempty"`
}

// An Addon is a package with native code for Node.
type Addon struct {
	Package string `json:"package"`
	// Prebuilt is true if it came with a binary for this machine.
	Prebuilt bool `json:"prebuilt"`
	// Build is the name that approves its build, and Command what that runs. Both are empty if it has none.
	Build   string `json:"build,omitempty"`
	Command string `json:"command,omitempty"`
	// Approved is true if the owner named it, so that an install builds it.
	Approved bool `json:"approved,omitempty"`
}

// A Script is one that npm runs when it installs a package.
type Script struct {
	Package string `json:"package"`
	Event   string `json:"event"`
	Command string `json:"command"`
}

// nativeTools fetch or build a binary from an install script.
var nativeTools = []string{"node-gyp", "node-pre-gyp", "prebuild-install", "cmake-js"}

type surveyed struct {
	*npm.Manifest
	dir                      string
	native, prebuilt, hasGyp bool
}

func (pkg surveyed) scripts() (scripts []Script) {
	for _, event := range []string{"preinstall", "install", "postinstall"} {
		if command := pkg.Scripts[event]; command != "" {
			scripts = append(scripts, Script{pkg.String(), event, command})
		}
	}
	return scripts
}

// buildSteps are what npm runs for an add-on. A binding.gyp stands in for a script.
func (pkg surveyed) buildSteps() []Script {
	switch {
	case !pkg.native:
		return nil
	case pkg.hasGyp && pkg.Scripts["preinstall"] == "" && pkg.Scripts["install"] == "":
		return append([]Script{{pkg.String(), "install", "node-gyp rebuild"}}, pkg.scripts()...)
	}
	return pkg.scripts()
}

// SurveyOf looks through a plugin and all its dependencies.
func SurveyOf(dir string) (survey Survey) {
	packages := surveyPackages(dir)
	for _, pkg := range packages {
		for _, script := range pkg.scripts() {
			if !slices.Contains(survey.Scripts, script) {
				survey.Scripts = append(survey.Scripts, script)
			}
		}
		if !pkg.native {
			continue
		}
		// Many keep their binaries in one optional dependency for each platform.
		addon := Addon{Package: pkg.String(), Prebuilt: pkg.prebuilt || slices.ContainsFunc(packages, func(other surveyed) bool {
			return other.prebuilt && pkg.OptionalDependencies[other.Name] != ""
		})}
		for _, step := range pkg.buildSteps() {
			addon.Build, addon.Command = pkg.Name, strings.TrimPrefix(addon.Command+" && "+step.Command, " && ")
		}
		if !slices.Contains(survey.Addons, addon) {
			survey.Addons = append(survey.Addons, addon)
		}
	}
	return survey
}

func surveyPackages(dir string) []surveyed {
	manifest, err := npm.ReadManifest(dir)
	if err != nil {
		return nil
	}
	if manifest.Name == "" {
		manifest.Name = filepath.Base(dir)
	}
	pkg := surveyed{Manifest: manifest, dir: dir}
	for _, script := range pkg.scripts() {
		pkg.native = pkg.native || slices.ContainsFunc(nativeTools, func(tool string) bool { return strings.Contains(script.Command, tool) })
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && (entry.Name() == "node_modules" || entry.Name() == ".git"):
			return filepath.SkipDir
		case entry.Name() == "binding.gyp" && filepath.Dir(path) == dir:
			pkg.native, pkg.hasGyp = true, true
		case entry.Type().IsRegular() && filepath.Ext(path) == ".node":
			pkg.native, pkg.prebuilt = true, pkg.prebuilt || isForThisMachine(path)
		}
		return nil
	})
	packages := []surveyed{pkg}
	for _, name := range npm.Installed(dir) {
		packages = append(packages, surveyPackages(filepath.Join(dir, "node_modules", name))...)
	}
	return packages
}

// isForThisMachine reads the format and the processor from a binary's header.
func isForThisMachine(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	header := make([]byte, 1024)
	_, _ = io.ReadFull(file, header) // What is missing reads as zeros, which match nothing.
	magic, number := string(header[:4]), binary.LittleEndian
	switch runtime.GOOS {
	case "darwin":
		const universal = "\xca\xfe\xba\xbe"
		return magic == universal || magic == "\xcf\xfa\xed\xfe" && isThisProcessor(number.Uint32(header[4:]), 0x1000007, 0x100000c)
	case "windows":
		machine := int(number.Uint16(header[0x3c:])) + 4
		return magic[:2] == "MZ" && machine+2 <= len(header) && isThisProcessor(uint32(number.Uint16(header[machine:])), 0x8664, 0xaa64)
	}
	return magic == "\x7fELF" && isThisProcessor(uint32(number.Uint16(header[18:])), 62, 183)
}

func isThisProcessor(code, amd64, arm64 uint32) bool {
	return runtime.GOARCH == map[uint32]string{amd64: "amd64", arm64: "arm64"}[code]
}

// Unbuilt names the add-ons that cannot work, with commas between them.
func (s Survey) Unbuilt() string {
	var names []string
	for _, addon := range s.Addons {
		if !addon.Prebuilt && !addon.Approved {
			names = append(names, addon.Package)
		}
	}
	return strings.Join(names, ", ")
}

func (a Addon) state(installed bool) string {
	switch {
	case a.Approved && installed:
		return "built in the sandbox."
	case a.Approved:
		return "will be built in the sandbox, by: " + oneLine(a.Command)
	case a.Prebuilt:
		return "prebuilt for this machine; only the Node engine can load it."
	case a.Build == "":
		return "has no binary for this machine, and no way to build one."
	}
	return "not built, as --build does not name it."
}

func oneLine(command string) string {
	return text.Shorten(text.OneLine(command), 100)
}

// Lines words the survey for a person. The last says whether the plugin can run, going by whether it has loaded yet.
func (s Survey) Lines(installed, loaded bool) (lines []string) {
	for _, addon := range s.Addons {
		lines = append(lines, fmt.Sprintf("Native add-on %s: %s", addon.Package, addon.state(installed)))
	}
	for _, script := range s.Scripts {
		lines = append(lines, fmt.Sprintf("Skipped the %s script of %s: %s", script.Event, script.Package, oneLine(script.Command)))
	}
	if len(lines) == 0 {
		return nil
	}
	verdict := "Whether the plugin can run shows when it first loads"
	if loaded {
		verdict = "The plugin loads and can run"
	}
	if unbuilt := s.Unbuilt(); unbuilt != "" {
		verdict += "; whatever in it uses " + unbuilt + " will fail"
	} else if len(s.Scripts) > 0 {
		verdict += "; whatever those scripts would have downloaded or set up is missing"
	}
	return append(lines, verdict+".")
}
