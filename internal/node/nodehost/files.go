package nodehost

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/internal/node"
	"github.com/chela-gateway/chela/internal/workspace"
)

const maxEntries = 5000

type pathParams struct {
	Path string `json:"path"`
}

func describeFile(path string, data []byte) object {
	return object{"path": path, "size": len(data), "sha256": fmt.Sprintf("%x", sha256.Sum256(data))}
}

func (m *machine) fetch(_ context.Context, params pathParams) (object, error) {
	root, within, err := m.allowed.open(params.Path, false)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	file, _, err := workspace.OpenRegular(root, within)
	if err != nil {
		return nil, workspace.Explain(params.Path, err)
	}
	defer file.Close()
	data, err := node.ReadFile(params.Path, file)
	fetched := describeFile(filepath.Join(root.Name(), within), data)
	fetched["base64"], fetched["mimeType"] = data, http.DetectContentType(data)
	return fetched, err
}

type writeParams struct {
	pathParams
	Content   []byte `json:"contentBase64"`
	Overwrite bool   `json:"overwrite"`
}

func (m *machine) write(_ context.Context, params writeParams) (object, error) {
	root, within, err := m.allowed.open(params.Path, true)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if params.Content == nil {
		return nil, node.Fail(node.Invalid, "there is nothing to write; send the file as contentBase64")
	}
	if _, err := root.Lstat(within); err == nil && !params.Overwrite {
		return nil, node.Fail(node.Invalid, "%s exists; to replace it, set overwrite", params.Path)
	}
	err = workspace.Replace(root, within, bytes.NewReader(params.Content))
	return describeFile(filepath.Join(root.Name(), within), params.Content), workspace.Explain(params.Path, err)
}

type entry struct {
	Name  string `json:"name"`
	IsDir bool   `json:"isDir"`
	Size  int64  `json:"size"`
}

func (m *machine) list(_ context.Context, params pathParams) (object, error) {
	root, within, err := m.allowed.open(params.Path, false)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if info, err := root.Stat(within); err == nil && !info.IsDir() {
		return nil, node.Fail(node.Invalid, "%s is not a folder", params.Path)
	}
	dir, err := root.Open(within)
	if err != nil {
		return nil, workspace.Explain(params.Path, err)
	}
	defer dir.Close()
	found, err := dir.Readdir(maxEntries + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, workspace.Explain(params.Path, err)
	}
	entries := []entry{}
	for _, info := range found[:min(len(found), maxEntries)] {
		entries = append(entries, entry{info.Name(), info.IsDir(), info.Size()})
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.Name, b.Name) })
	return object{"entries": entries, "truncated": len(found) > maxEntries}, nil
}
