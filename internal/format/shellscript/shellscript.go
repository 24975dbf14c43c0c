// Package shellscript is what the formats whose hooks are shell scripts share.
package shellscript

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/internal/workspace"
)

const maxCheckedBytes = 64 << 10

var shebang = text.Pattern(`^#![^\n]*\b(ba|da|z|k)?sh\b`)

// Check says why a shell would misread a file of a plugin as it was saved, since the shell's own
// complaint does not. It passes what is no shell script, and what cannot be read.
func Check(dir, name string) error {
	saved := readStart(dir, name)
	decoded, _ := text.Decode(saved) // What was cut short is still told apart by its start.
	switch {
	case filepath.Ext(name) != ".sh" && !shebang().Match(decoded):
	case !bytes.Equal(saved, decoded):
		return fmt.Errorf("%s starts with a byte order mark, which a shell misreads; save it as plain UTF-8", name)
	case bytes.IndexByte(saved, '\r') >= 0:
		return fmt.Errorf("%s has lines that end in CR, as on Windows, which a shell misreads; save it with LF", name)
	}
	return nil
}

func readStart(dir, name string) []byte {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil
	}
	defer root.Close()
	file, _, err := workspace.OpenRegular(root, name)
	if err != nil {
		return nil
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, maxCheckedBytes))
	return start
}
