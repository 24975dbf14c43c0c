package oneclaw

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/chela-gateway/chela/internal/grant"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/rpc"
	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/internal/workspace"
	"github.com/chela-gateway/chela/plugin"
)

const (
	// maxTextBytes bounds a file or a response that the script gets as one string.
	maxTextBytes = 8 << 20
	maxListed    = 50_000
	maxImages    = 8
)

// inWorkspace is the one way to the script's files. use gets the path cleaned.
func inWorkspace[Result any](p *loaded, path string, use func(root *os.Root, path string) (Result, error)) (result Result, err error) {
	dir, access := p.desk.current(), p.spec.Confinement
	if !access.Host && (!access.Grants.Has(grant.Workspace) || !slices.Contains(access.Write, home.RealPath(dir))) {
		return result, access.Deny("use the workspace", grant.Workspace)
	}
	clean := filepath.Clean(path)
	if !filepath.IsLocal(clean) {
		return result, fmt.Errorf("%s is outside the workspace; give a path that is relative to it", text.Shorten(path, 200))
	}
	root, err := workspace.Open(dir)
	if err != nil {
		return result, err
	}
	defer root.Close()
	result, err = use(root, clean)
	return result, workspace.Explain(clean, err)
}

type fileParams struct {
	Path string `json:"path"`
	// Content is what is written, and Old what an edit replaces with it.
	Content string `json:"content"`
	Old     string `json:"old"`
}

func onFile[Result any](p *loaded, act func(*os.Root, fileParams) (Result, error)) rpc.Handler {
	return rpc.Typed(func(_ context.Context, params fileParams) (Result, error) {
		return inWorkspace(p, params.Path, func(root *os.Root, path string) (Result, error) {
			params.Path = path
			return act(root, params)
		})
	})
}

func readAtMost(in io.Reader, what string) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(in, maxTextBytes+1))
	if len(data) > maxTextBytes {
		return nil, fmt.Errorf("%s is over %d MiB, which is too much for one string", what, maxTextBytes>>20)
	}
	return data, err
}

func readBytes(root *os.Root, path string) ([]byte, error) {
	file, _, err := workspace.OpenRegular(root, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readAtMost(file, path)
}

func readFile(root *os.Root, params fileParams) (string, error) {
	data, err := readBytes(root, params.Path)
	if err == nil {
		data, err = text.Decode(data)
	}
	return string(data), err
}

func readFileBase64(root *os.Root, params fileParams) (string, error) {
	data, err := readBytes(root, params.Path)
	return base64.StdEncoding.EncodeToString(data), err
}

func writeFile(root *os.Root, params fileParams) (int, error) {
	return len(params.Content), workspace.Replace(root, params.Path, strings.NewReader(params.Content))
}

func appendFile(root *os.Root, params fileParams) (int, error) {
	return len(params.Content), workspace.Append(root, params.Path, strings.NewReader(params.Content))
}

// editFile replaces the first occurrence, as OneClaw's guide says. Its code refuses a second.
func editFile(root *os.Root, params fileParams) (string, error) {
	data, err := readBytes(root, params.Path)
	if err != nil {
		return "", err
	}
	before, after, found := strings.Cut(string(data), params.Old)
	if !found || params.Old == "" {
		return "", fmt.Errorf("oldText is empty, or not in %s", params.Path)
	}
	return "ok", workspace.Replace(root, params.Path, strings.NewReader(before+params.Content+after))
}

func listFiles(root *os.Root, params fileParams) (string, error) {
	names, err := list(root, params.Path, false)
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(strings.ToLower(a), strings.ToLower(b)) })
	return strings.Join(names, "\n"), err
}

func readDir(root *os.Root, params fileParams) (string, error) {
	names, err := list(root, params.Path, true)
	slices.Sort(names)
	return strings.Join(names, "\n"), err
}

// list gives paths from the folder, with a slash after each that is a folder. It follows no link.
func list(root *os.Root, path string, deep bool) (names []string, err error) {
	if info, err := root.Stat(path); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder", path)
	}
	folder, err := root.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	err = fs.WalkDir(folder.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case len(names) == maxListed:
			return fmt.Errorf("%s has over %d entries; list a folder below it", path, maxListed)
		case !entry.IsDir():
			names = append(names, name)
			return nil
		}
		if names = append(names, name+"/"); !deep {
			return fs.SkipDir
		}
		return nil
	})
	return names, err
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func exists(root *os.Root, params fileParams) (bool, error) {
	_, err := root.Stat(params.Path)
	if isMissing(err) {
		return false, nil
	}
	return err == nil, err
}

// deleteFile gives false for what is missing, and for a folder that is not empty.
func deleteFile(root *os.Root, params fileParams) (bool, error) {
	err := root.Remove(params.Path)
	if isMissing(err) || errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	return err == nil, err
}

// images says of each path that it leaves out why, so that the model does not describe what it never saw.
func (p *loaded) images(paths []string) (content plugin.Content) {
	for i, path := range paths {
		if i == maxImages {
			return append(content, plugin.Text(fmt.Sprintf("[Only the first %d images are shown.]", maxImages))...)
		}
		image, err := inWorkspace(p, path, func(root *os.Root, path string) (plugin.Content, error) {
			file, _, err := workspace.OpenRegular(root, path)
			if err != nil {
				return nil, err
			}
			defer file.Close()
			return workspace.ReadImage(path, bufio.NewReader(file))
		})
		if err != nil {
			image = plugin.Text(fmt.Sprintf("[An image is not shown: %v]", err))
		}
		content = append(content, image...)
	}
	return content
}
