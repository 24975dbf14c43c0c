package mcpclient

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/chela-gateway/chela/internal/home"
	"github.com/chela-gateway/chela/plugin"
)

// A memo is a server's last list of tools, cached so that they can be offered while it sleeps.
type memo struct {
	// Key is a digest of all that the server was started with.
	Key           string
	Tried, Listed bool
	// Tools have the server's own names.
	Tools []plugin.ToolSpec
}

func digest(value any) string {
	data, _ := json.Marshal(value)
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

func (l *link) memoFile() string {
	return filepath.Join(l.pool.spec.CacheDir, "mcp-"+digest(l.Name)[:16]+".json")
}

func (l *link) recall() {
	key := digest([]any{l.Server, l.pool.spec.Confinement.Key})
	data, _ := os.ReadFile(l.memoFile())
	if l.pool.spec.Force || json.Unmarshal(data, &l.memo) != nil || l.memo.Key != key {
		l.memo = memo{Key: key}
	}
}

func (l *link) remember() {
	data, err := json.Marshal(l.memo)
	if err == nil {
		err = home.WriteFile(l.memoFile(), l.pool.spec.Redactor.JSON(data))
	}
	if err != nil {
		l.pool.spec.Log.Warn("could not cache its tools", "server", l.Name, "error", err)
	}
}
