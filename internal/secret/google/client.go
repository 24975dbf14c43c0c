package google

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"golang.org/x/oauth2"

	"github.com/chela-gateway/chela/internal/config"
)

// A Client is the owner's OAuth client, with the keys of the file that Google's console hands out.
type Client struct {
	ID       string `json:"client_id"`
	Secret   string `json:"client_secret"`
	AuthURL  string `json:"auth_uri"`
	TokenURL string `json:"token_uri"`
}

// ReadClient reads that file.
func ReadClient(path string) (Client, error) {
	tree, err := config.ReadFile(path)
	if err != nil {
		return Client{}, err
	}
	var file struct {
		Installed Client `json:"installed"`
	}
	if _, err := config.Decode(tree, &file); err != nil {
		return Client{}, fmt.Errorf("%s: %w", path, err)
	}
	if file.Installed.ID == "" {
		return Client{}, fmt.Errorf(`%s has no installed.client_id; in Google Cloud's console, make an OAuth client of the type "Desktop app" and download its JSON`, path)
	}
	return file.Installed, nil
}

// complete fills in Google's addresses, and refuses any that would carry a token in the clear.
func (c Client) complete() (Client, error) {
	c.ID, c.Secret = strings.TrimSpace(c.ID), strings.TrimSpace(c.Secret)
	c.AuthURL, c.TokenURL = cmp.Or(c.AuthURL, "https://accounts.google.com/o/oauth2/v2/auth"), cmp.Or(c.TokenURL, "https://oauth2.googleapis.com/token")
	for _, address := range []string{c.AuthURL, c.TokenURL} {
		if !strings.HasPrefix(address, "https://") && !isLoopback(address) {
			return c, fmt.Errorf("the client's address %s must start with https://", address)
		}
	}
	return c, nil
}

func isLoopback(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil {
		return false
	}
	host, err := netip.ParseAddr(parsed.Hostname())
	return err == nil && host.IsLoopback()
}

func (c Client) config(redirect string, scopes []string) *oauth2.Config {
	return &oauth2.Config{
		ClientID: c.ID, ClientSecret: c.Secret, RedirectURL: redirect, Scopes: scopes,
		Endpoint: oauth2.Endpoint{AuthURL: c.AuthURL, TokenURL: c.TokenURL, AuthStyle: oauth2.AuthStyleInParams},
	}
}
