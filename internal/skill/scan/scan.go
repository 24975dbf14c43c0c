// Package scan looks through a skill's prose and scripts for signs of an attack. It runs nothing.
// It catches careless attacks, and is no security boundary: the sandbox is.
package scan

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/text"
)

const (
	maxFileBytes  = 2 << 20
	maxTotalBytes = 64 << 20
	maxFiles      = 10_000
	// maxRepeats is how often one rule is reported for one file.
	maxRepeats      = 3
	maxExcerptBytes = 200
)

// Severity says what a finding does to an install.
type Severity string

// The severities.
const (
	// Critical stops it.
	Critical Severity = "critical"
	Warning  Severity = "warning"
)

// A Finding is one suspicious place.
type Finding struct {
	Severity Severity `json:"severity"`
	Rule     string   `json:"rule"`
	File     string   `json:"file"`
	Line     int      `json:"line"`
	Reason   string   `json:"reason"`
	// Excerpt has what cannot be seen written as escapes.
	Excerpt string `json:"excerpt,omitempty"`
}

func (f Finding) String() string {
	described := fmt.Sprintf("%s:%d: %s: %s (%s)", visible(f.File), f.Line, f.Severity, f.Reason, f.Rule)
	if f.Excerpt != "" {
		described += "\n    " + f.Excerpt
	}
	return described
}

// Blocks reports whether any finding is critical.
func Blocks(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == Critical })
}

var testFile = text.Pattern(`(?i)(^|/)(tests?|__tests__|testdata|fixtures?|evals?|node_modules)/|(^|/)test_[^/]*$|[._](test|spec)\.\w+$`)

// IsTest reports whether a path, with forward slashes, is among tests or dependencies.
func IsTest(name string) bool { return testFile().MatchString(name) }

// Folder scans all the files of one skill, and lists the critical findings first. What it could not read is a finding too.
func Folder(ctx context.Context, files fs.FS) ([]Finding, error) {
	var findings []Finding
	var instructions []byte
	count, total := 0, 0
	visit := func(name string) {
		data, err := readStart(files, name)
		count, total = count+1, total+len(data)
		if err != nil {
			findings = append(findings, unscanned(name, err.Error()))
		} else if strings.EqualFold(name, "SKILL.md") {
			instructions = data
		}
		findings = append(findings, File(name, data)...)
	}
	// Level by level, so that no heap of files in a subfolder can crowd out SKILL.md.
	for folders := []string{"."}; len(folders) > 0; folders = folders[1:] {
		entries, err := fs.ReadDir(files, folders[0])
		if err != nil {
			findings = append(findings, unscanned(folders[0], err.Error()))
		}
		for _, entry := range entries {
			name := path.Join(folders[0], entry.Name())
			switch {
			case ctx.Err() != nil:
				return nil, context.Cause(ctx)
			case entry.IsDir() && entry.Name() != ".git":
				folders = append(folders, name)
			case entry.IsDir():
			case count < maxFiles && total < maxTotalBytes || strings.EqualFold(name, "SKILL.md"):
				visit(name)
			case count != maxFiles+1:
				count = maxFiles + 1
				findings = append(findings, unscanned(name, fmt.Sprintf("the skill has over %d files or %d MiB", maxFiles, maxTotalBytes>>20)))
			}
		}
	}
	for i, f := range findings {
		// Tests hold attacks on purpose, and the agent has no cause to open one that the skill does not name.
		if IsTest(f.File) && !bytes.Contains(instructions, []byte(path.Base(f.File))) {
			findings[i].Severity = Warning
		}
	}
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.File, b.File), a.Line-b.Line)
	})
	return findings, nil
}

func unscanned(name, why string) Finding {
	return Finding{Severity: Warning, Rule: "unscanned", File: name, Line: 1, Reason: "it was not scanned in full: " + why}
}

func readStart(files fs.FS, name string) ([]byte, error) {
	if info, err := fs.Stat(files, name); err != nil || !info.Mode().IsRegular() {
		return nil, err
	}
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxFileBytes+1))
}

var (
	proseFile = text.Pattern(`(?i)\.(md|mdx|markdown|txt|rst|adoc|html?|json|ya?ml|csv|xml|xsd|svg)$`)
	mediaFile = text.Pattern(`(?i)\.(png|jpe?g|gif|webp|ico|ttf|otf|woff2?|pdf|mp[34]|wav|[dp]\w\w[xm]|xlsx)$|\.DS_Store$`)
	program   = text.Pattern(`^(\x7fELF|MZ|\x{FFFD}{4}[\x00\x07\x0c]|\x00asm|(?s:.{1,2})\r\n\x00)`)
)

// File scans one file, whose name says whether it is prose.
func File(name string, data []byte) (findings []Finding) {
	decoded, err := text.Decode(data)
	if err != nil {
		decoded = data
	}
	// A stray NUL does not stop a shell or a model, so it does not stop the scan.
	start := decoded[:min(len(decoded), 4096)]
	if bytes.IndexByte(start, 0) >= 0 && len(bytes.ToValidUTF8(start, nil)) < len(start)*19/20 || bytes.Count(start, []byte{0}) > len(start)/4 || bytes.HasPrefix(start, []byte("PK\x03\x04")) {
		if findings = binary(name, data); !proseFile().MatchString(name) && !bytes.HasPrefix(start, []byte("#!")) {
			return findings
		}
	}
	if len(data) > maxFileBytes {
		findings = append(findings, unscanned(name, fmt.Sprintf("it is over %d MiB", maxFileBytes>>20)))
	}
	repeats := map[[2]string]int{}
	for _, f := range inspect(string(decoded), proseFile().MatchString(name), 0) {
		key := [2]string{f.Rule, string(f.Severity)}
		if repeats[key]++; repeats[key] <= maxRepeats {
			f.File = name
			findings = append(findings, f)
		}
	}
	return findings
}

func binary(name string, data []byte) []Finding {
	const zipFlags = 6
	f := Finding{Severity: Warning, File: name, Line: 1}
	switch {
	case bytes.HasPrefix(data, []byte("PK\x03\x04")) && len(data) > zipFlags && data[zipFlags]&1 == 1:
		f.Severity, f.Rule, f.Reason = Critical, "locked-archive", "an archive is locked with a password, which keeps scanners out"
	case program().Match(data[:min(len(data), 16)]):
		f.Rule, f.Reason = "compiled-program", "it is a compiled program, which cannot be read"
	case mediaFile().MatchString(name):
		return nil
	default:
		f = unscanned(name, "it is not text")
	}
	return []Finding{f}
}

func inspect(content string, prose bool, depth int) []Finding {
	d := newDocument(content, prose)
	findings := slices.Concat(hiddenCharacters(d), encodedText(d, depth))
	for _, r := range compiledRules() {
		findings = append(findings, r.apply(d)...)
	}
	return findings
}
