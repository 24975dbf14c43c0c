package workspace

import (
	"fmt"
	"io"
	"os"

	"github.com/chela-gateway/chela/internal/text"
)

// ReadForPrompt reads the start of a text file as people save it, and says so if there is more.
func ReadForPrompt(root *os.Root, path string, limit int) (string, error) {
	file, _, err := OpenRegular(root, path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(text.NewReader(file), int64(limit)+1))
	if err != nil {
		return "", err
	}
	content, err := text.Document(text.Head(string(data), limit))
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	if len(data) > limit {
		content += fmt.Sprintf("\n[The file goes on past %d KiB. Read the rest with a tool.]", limit>>10)
	}
	return content, nil
}
