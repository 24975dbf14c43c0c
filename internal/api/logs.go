package api

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
)

// logWindow is how far back from the log's end a call looks.
const logWindow = 1 << 20

// LogParams are those of "logs.list".
type LogParams struct {
	ID    string `json:"pluginId,omitempty"`
	Query string `json:"query,omitempty"`
	Limit int    `json:"limit,omitempty"`
}

// LogLines are its result, the newest first.
type LogLines struct {
	Lines []string `json:"lines"`
}

// LogMethods read the end of the log file.
func LogMethods(path string) Methods {
	return Methods{"logs.list": Handle(ScopeAdmin, func(_ context.Context, _ Call, params LogParams) (LogLines, error) {
		found := LogLines{[]string{}}
		tail, err := readTail(path)
		limit, query := min(cmp.Or(max(params.Limit, 0), defaultPage), maxPage), strings.ToLower(params.Query)
		for _, line := range slices.Backward(strings.Split(tail, "\n")) {
			isPlugins := params.ID == "" || strings.Contains(line+" ", " plugin="+params.ID+" ") || strings.Contains(line, `"plugin `+params.ID+" ")
			if line != "" && len(found.Lines) < limit && isPlugins && strings.Contains(strings.ToLower(line), query) {
				found.Lines = append(found.Lines, line)
			}
		}
		return found, err
	})}
}

func readTail(path string) (string, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer file.Close()
	_, tooShort := file.Seek(-logWindow, io.SeekEnd)
	data, err := io.ReadAll(file)
	if tooShort != nil {
		return string(data), err
	}
	_, whole, _ := strings.Cut(string(data), "\n")
	return whole, err
}
