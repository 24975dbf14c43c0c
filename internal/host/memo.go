package host

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/chela-gateway/chela/internal/home"
)

// Digest covers a value's JSON, as the key of what a format caches.
func Digest(value any) string {
	data, _ := json.Marshal(value)
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// FolderDigest covers every file of the plugin's folder.
func (s Spec) FolderDigest() (string, error) { return digestFolder(s.Dir, "") }

// Remember caches a value under a file name, less its secrets.
func (s Spec) Remember(name string, value any) {
	data, err := json.Marshal(value)
	if err == nil {
		err = home.WriteFile(filepath.Join(s.CacheDir, name), s.Redactor.JSON(data))
	}
	if err != nil {
		s.Log.Warn("could not cache what it registers", "error", err)
	}
}

// Recall reads what [Spec.Remember] cached, and reports whether it was there and sound.
func (s Spec) Recall(name string, into any) bool {
	data, _ := os.ReadFile(filepath.Join(s.CacheDir, name))
	return json.Unmarshal(data, into) == nil
}
