package install

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"path"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/chela-gateway/chela/internal/install/git"
	"github.com/chela-gateway/chela/internal/text"
)

const githubSite = "https://github.com/"

// No host or user may start with a dash, which ssh would take for an option.
var (
	githubRepository = text.Pattern(`^(\w[\w-]*/[\w.-]*\w[\w.-]*)(?:/(.*))?$`)
	scpAddress       = text.Pattern(`^\w[\w.-]*@(\w[\w.-]*):[\w~/][^:]*$`)
	plainName        = text.Pattern(`^[\w:][\w.:-]*$`)
)

func isAddress(typed string) bool {
	address, _, _ := strings.Cut(typed, "#")
	return strings.HasPrefix(typed, "github:") || strings.Contains(address, "://") || scpAddress().MatchString(address)
}

// parseAddress reads the address of an archive, or that of a repository with #REF, #REF:FOLDER or #:FOLDER after it.
func parseAddress(typed string) (Source, error) {
	address, fragment, _ := strings.Cut(typed, "#")
	ref, folder, _ := strings.Cut(fragment, ":")
	if rest, isShort := strings.CutPrefix(address, "github:"); isShort {
		return githubSource(rest, ref, folder)
	}
	address, isGit := strings.CutPrefix(address, "git+")
	if parsed, err := url.Parse(address); !isGit && err == nil && archiveExtension(parsed.Path) != "" {
		return archiveSource(address)
	}
	if rest, onGitHub := strings.CutPrefix(address, githubSite); onGitHub && !isGit {
		return githubPageSource(rest, ref, folder)
	}
	return gitSource(address, ref, folder)
}

func githubSource(named, ref, folder string) (Source, error) {
	match := githubRepository().FindStringSubmatch(named)
	if match == nil {
		return Source{}, fmt.Errorf("%q is not a GitHub repository; write github:OWNER/REPO, with /FOLDER and #REF if need be", text.Shorten(named, 100))
	}
	return gitSource(githubSite+strings.TrimSuffix(match[1], ".git"), ref, path.Join(cmp.Or(match[2], "."), folder))
}

// githubPageSource takes the address of a repository's, a folder's or a file's page. A file stands for its folder.
func githubPageSource(page, ref, folder string) (Source, error) {
	page, _, _ = strings.Cut(page, "?")
	page, err := url.PathUnescape(strings.TrimSuffix(page, "/"))
	if err != nil {
		return Source{}, err
	}
	if parts := strings.SplitN(page, "/", 5); len(parts) >= 4 && (parts[2] == "tree" || parts[2] == "blob") {
		page, ref, folder = parts[0]+"/"+parts[1], parts[3], strings.Join(parts[4:], "")
		if parts[2] == "blob" {
			folder = path.Dir(folder)
		}
	}
	return githubSource(page, ref, folder)
}

func gitSource(address, ref, folder string) (Source, error) {
	folder, err := localFolder(folder)
	if !scpAddress().MatchString(address) {
		err = cmp.Or(checkURL(address, true), err)
	}
	if strings.ContainsFunc(address, unicode.IsSpace) || strings.Contains(address, "#") {
		err = errors.New("its address has a space or a # in it; write them as %20 and %23")
	}
	return Source{Kind: Git, URL: address, Ref: ref, Folder: folder}, cmp.Or(err, git.CheckRef(ref))
}

func archiveSource(address string) (Source, error) {
	address = strings.TrimSpace(address)
	return Source{Kind: Archive, URL: address}, checkURL(address, false)
}

// localFolder cleans the path of a folder in a repository, whose root is ".".
func localFolder(written string) (string, error) {
	folder := path.Clean(strings.ReplaceAll(written, `\`, "/"))
	if !filepath.IsLocal(folder) || strings.ContainsFunc(folder, unicode.IsControl) || folder != strings.TrimSpace(folder) {
		return "", fmt.Errorf("the folder %q leads out of its repository, or has stray characters", text.Shorten(written, 100))
	}
	return folder, nil
}

func checkURL(address string, isGit bool) error {
	parsed, err := url.Parse(address)
	if err != nil {
		return errors.New("its address is not a URL")
	}
	_, hasPassword := parsed.User.Password()
	loopback, _ := netip.ParseAddr(parsed.Hostname())
	switch scheme := parsed.Scheme; {
	case hasPassword || parsed.User != nil && (scheme != "ssh" || !plainName().MatchString(parsed.User.Username())):
		return errors.New("its address has credentials in it, which would be stored in the clear; use SSH, or download it and install the copy")
	case isGit && strings.HasPrefix(address, "file:///"):
		return nil
	case !plainName().MatchString(parsed.Hostname()) || !strings.HasPrefix(address, scheme+"://"):
	case scheme == "https", isGit && scheme == "ssh", scheme == "http" && (loopback.IsLoopback() || parsed.Hostname() == "localhost"):
		return nil
	}
	return fmt.Errorf("%q is not an https address, nor a repository's over SSH or at file:///; plain http is only for this machine", text.Shorten(address, 200))
}

// service is the "HOST:PORT" that a source is fetched from, or "" for one that is on this machine.
func (s Source) service() string {
	if match := scpAddress().FindStringSubmatch(s.URL); match != nil {
		return match[1] + ":22"
	}
	parsed, err := url.Parse(s.URL)
	if err != nil || parsed.Host == "" {
		return ""
	}
	return net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), map[string]string{"https": "443", "http": "80", "ssh": "22"}[parsed.Scheme]))
}

// gitString gives the shortest form that reads back as the same source.
func (s Source) gitString() string {
	s.mirror = ""
	ref := strings.TrimSuffix("#"+s.Ref, "#")
	full := s.URL + ref
	if s.Folder != "." {
		full = s.URL + "#" + s.Ref + ":" + s.Folder
	}
	for _, form := range []string{"github:" + path.Join(strings.TrimPrefix(s.URL, githubSite), s.Folder) + ref, full} {
		if again, err := parseAddress(form); err == nil && again == s {
			return form
		}
	}
	return "git+" + full
}

var versionNumber = text.Pattern(`\d+(\.\d+)+`)

// origin is what stays the same between the versions of a plugin from a remote source.
func (s Source) origin() string {
	parsed, err := url.Parse(s.URL)
	switch {
	case s.Kind == Git:
		s.Ref, s.URL = "", strings.TrimSuffix(strings.TrimSuffix(s.URL, "/"), ".git")
		return s.String()
	case s.URL == "" || err != nil:
		return s.Path
	}
	return parsed.Scheme + "://" + parsed.Host + versionNumber().ReplaceAllString(parsed.Path, "*")
}
