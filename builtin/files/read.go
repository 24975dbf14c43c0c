package files

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/internal/workspace"
	"github.com/chela-gateway/chela/plugin"
)

const (
	pageLines  = 2000
	pageBytes  = 50 << 10
	maxEntries = 1000
)

type readArgs struct {
	Path   string `json:"path"`
	Offset uint   `json:"offset,omitempty" jsonschema:"the first line, from 1"`
	Limit  uint   `json:"limit,omitempty" jsonschema:"how many lines"`
}

func (a readArgs) path() string { return a.Path }

func read(root *os.Root, path string, args readArgs) (plugin.Content, error) {
	file, info, err := workspace.OpenRegular(root, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	in := bufio.NewReader(file)
	if image, err := workspace.ReadImage(path, in); !errors.Is(err, workspace.ErrNoImage) {
		return image, err
	}
	page, err := readPage(bufio.NewReaderSize(text.NewReader(in), pageBytes), max(args.Offset, 1), cmp.Or(args.Limit, pageLines))
	if strings.ContainsRune(page, 0) {
		return nil, fmt.Errorf("%s is neither text nor an image (%d bytes)", path, info.Size())
	}
	return plugin.Text(page), err
}

// readPage returns some lines, and says where to go on if there are more.
func readPage(in *bufio.Reader, first, count uint) (string, error) {
	var page strings.Builder
	for number := uint(1); ; number++ {
		line, err := readLine(in)
		if err != nil && !errors.Is(err, io.EOF) {
			return "", err
		}
		switch {
		case line == "" && number <= first && first > 1:
			return "", fmt.Errorf("the file has only %d lines", number-1)
		case line == "":
			return page.String(), nil
		case number < first:
		case number-first == count || page.Len() > 0 && page.Len()+len(line) > pageBytes:
			return fmt.Sprintf("%s[There is more. Read on with offset %d.]", page.String(), number), nil
		default:
			page.WriteString(line)
		}
	}
}

// readLine cuts a line that is longer than a page.
func readLine(in *bufio.Reader) (string, error) {
	data, err := in.ReadSlice('\n')
	line := string(data)
	if errors.Is(err, bufio.ErrBufferFull) {
		line = strings.ToValidUTF8(line, "") + "[The rest of this line is left out.]\n"
	}
	for errors.Is(err, bufio.ErrBufferFull) {
		_, err = in.ReadSlice('\n')
	}
	return line, err
}

type listArgs struct {
	Path string `json:"path,omitempty"`
}

func (a listArgs) path() string { return a.Path }

func list(root *os.Root, path string, _ listArgs) (plugin.Content, error) {
	if info, err := root.Stat(path); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder; for a file, use read", path)
	}
	entries, err := fs.ReadDir(root.FS(), filepath.ToSlash(path))
	if err != nil {
		return nil, err
	}
	var lines []string
	for _, entry := range entries[:min(len(entries), maxEntries)] {
		if entry.IsDir() {
			lines = append(lines, entry.Name()+"/")
		} else {
			lines = append(lines, entry.Name())
		}
	}
	if len(entries) > maxEntries {
		lines = append(lines, fmt.Sprintf("[and %d more]", len(entries)-maxEntries))
	}
	return plugin.Text(cmp.Or(strings.Join(lines, "\n"), "[The folder is empty.]")), nil
}
