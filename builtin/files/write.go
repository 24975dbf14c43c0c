package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/internal/workspace"
	"github.com/chela-gateway/chela/plugin"
)

const maxEditBytes = 32 << 20

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func (a writeArgs) path() string { return a.Path }

func (p *Plugin) write(root *os.Root, path string, args writeArgs) (plugin.Content, error) {
	p.changing.Lock()
	defer p.changing.Unlock()
	return plugin.Text(fmt.Sprintf("Wrote %d bytes to %s.", len(args.Content), path)), workspace.Replace(root, path, strings.NewReader(args.Content))
}

type editArgs struct {
	Path    string `json:"path"`
	OldText string `json:"oldText" jsonschema:"text that occurs exactly once in the file"`
	NewText string `json:"newText"`
}

func (a editArgs) path() string { return a.Path }

func (p *Plugin) edit(root *os.Root, path string, args editArgs) (plugin.Content, error) {
	if args.OldText == "" {
		return nil, errors.New("oldText is empty; to make or replace a whole file, use write")
	}
	p.changing.Lock()
	defer p.changing.Unlock()
	content, err := readForEdit(root, path)
	if err != nil {
		return nil, err
	}
	args = args.withLineEndsOf(content)
	switch at := strings.Index(content, args.OldText); {
	case at < 0:
		return nil, fmt.Errorf("oldText is not in %s; read the file, and copy the text exactly", path)
	case at != strings.LastIndex(content, args.OldText):
		return nil, fmt.Errorf("oldText occurs more than once in %s; include more of the text around it", path)
	}
	return plugin.Text("Edited " + path + "."), workspace.Replace(root, path, strings.NewReader(strings.Replace(content, args.OldText, args.NewText, 1)))
}

// withLineEndsOf suits an edit to the file, since a model writes \n whatever the file has.
// In a file with both kinds, the text that is replaced decides.
func (a editArgs) withLineEndsOf(content string) editArgs {
	toCRLF := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")
	converted := editArgs{a.Path, toCRLF.Replace(a.OldText), toCRLF.Replace(a.NewText)}
	mostlyCRLF := strings.Count(content, "\r\n")*2 > strings.Count(content, "\n")
	if strings.Contains(content, converted.OldText) && (mostlyCRLF || !strings.Contains(content, a.OldText)) {
		return converted
	}
	return a
}

// readForEdit keeps the file's bytes as they are, so that an edit changes nothing else.
func readForEdit(root *os.Root, path string) (string, error) {
	file, info, err := workspace.OpenRegular(root, path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if info.Size() > maxEditBytes {
		return "", fmt.Errorf("%s is over %d MiB", path, maxEditBytes>>20)
	}
	data, err := io.ReadAll(file)
	if decoded, _ := text.Decode(data); !bytes.HasSuffix(data, decoded) && bytes.IndexByte(data, 0) >= 0 {
		return "", fmt.Errorf("%s is UTF-16, which edit cannot keep; use write to replace it with UTF-8", path)
	}
	return string(data), err
}
