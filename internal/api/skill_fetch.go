package api

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-gateway/chela/builtin/skills"
	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/internal/install"
	"github.com/chela-gateway/chela/internal/skill"
	"github.com/chela-gateway/chela/internal/text"
)

// parseSkillSource is for a folder, an archive or a repository, and words its refusals for skills.
func parseSkillSource(typed string) (install.Source, error) {
	if filepath.IsAbs(typed) && strings.EqualFold(filepath.Base(typed), skill.File) {
		typed = filepath.Dir(typed)
	}
	source, err := install.ParseSource(typed)
	switch {
	case filepath.IsAbs(typed) && err != nil:
		if _, err := os.Stat(typed); errors.Is(err, os.ErrNotExist) && slices.Contains(registryNames(), filepath.Base(typed)) {
			return source, fmt.Errorf("it does not exist, but a skill of that name comes with Chela; run `chela skills install %s`", filepath.Base(typed))
		} else if errors.Is(err, os.ErrNotExist) {
			return source, errors.New("it does not exist; for a GitHub repository, write github:OWNER/REPO")
		} else if err == nil {
			return source, fmt.Errorf("it is not a skill's folder or its %s, nor a .tgz, .tar.gz or .zip file", skill.File)
		}
	case errors.Is(err, install.ErrNoSource), !filepath.IsAbs(typed) && !strings.Contains(typed, ":"):
		name := typed[strings.Index(typed, ":")+1:]
		return source, fmt.Errorf("it is no path, URL or github:OWNER/REPO, nor one of Chela's own skills%s: %s", text.Suggest(name, registryNames()), strings.Join(registryNames(), ", "))
	case err == nil && (source.Kind == install.Npm || source.Kind == install.Marketplace):
		return source, errors.New("that names a plugin; use `chela plugins install`")
	}
	return source, err
}

// fetchSkills fills a new folder below scratch, which is named for the sake of a skill that does not name itself.
func fetchSkills(ctx context.Context, call Call, params SkillInstallParams, scratch string) (string, error) {
	typed := strings.TrimSpace(params.Source)
	if ours, found := fromRegistry(typed); found {
		dir := filepath.Join(scratch, ours.Name)
		return dir, os.CopyFS(dir, ours.Files)
	}
	address, err := url.Parse(typed)
	if err == nil && address.Host != "" && address.Host != "github.com" && strings.EqualFold(path.Ext(address.Path), ".md") {
		return downloadSkill(ctx, address, params.SHA256, scratch)
	}
	source, err := parseSkillSource(typed)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(scratch, source.FolderName())
	receipt, err := install.Fetch(ctx, install.Request{Source: source, SHA256: params.SHA256, Progress: progressTo(call)}, dir)
	if unwrapped := filepath.Join(scratch, receipt.Wrapper); err == nil && receipt.Wrapper != "" && unwrapped != dir {
		return unwrapped, os.Rename(dir, unwrapped)
	}
	return dir, err
}

func downloadSkill(ctx context.Context, address *url.URL, wantSum, scratch string) (string, error) {
	var content bytes.Buffer
	if err := install.Download(ctx, address.String(), &content, skill.MaxFileBytes); err != nil {
		return "", err
	}
	if sum := sha256.Sum256(content.Bytes()); wantSum != "" && !strings.EqualFold(hex.EncodeToString(sum[:]), strings.TrimSpace(wantSum)) {
		return "", fmt.Errorf("its SHA-256 is %x, and not what --sha256 gave", sum)
	}
	if start := strings.ToLower(strings.TrimSpace(text.Head(content.String(), 100))); strings.HasPrefix(start, "<!doctype") || strings.HasPrefix(start, "<html") {
		return "", errors.New("that is a web page; give the address of the raw file")
	}
	name := strings.TrimSuffix(address.Path, path.Ext(address.Path))
	if strings.EqualFold(path.Base(address.Path), skill.File) {
		name = path.Dir(name)
	}
	dir := filepath.Join(scratch, skills.FolderName(path.Base(path.Join("skill", path.Clean(name)))))
	return dir, home.WriteFile(filepath.Join(dir, skill.File), content.Bytes())
}
