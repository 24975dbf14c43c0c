package footprint

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"reflect"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

type span struct{ start, end uintptr }

var programPages = sync.OnceValue(func() []span {
	smaps, err := os.Open("/proc/self/smaps")
	if err != nil {
		return nil
	}
	defer smaps.Close()
	return unchangedParts(smaps, reflect.ValueOf(unchangedParts).Pointer())
})

// Prepare is for a process that is about to lose its view of /proc.
func Prepare() { programPages() }

// unchangedParts finds the read-only mappings of the file that holds an address. One with a page of its
// own is left out: a loader, an unpacker or a debugger has written there, and the file cannot bring that back.
func unchangedParts(smaps io.Reader, address uintptr) []span {
	byFile, program := map[string][]span{}, ""
	var file string
	var current span
	for lines := bufio.NewScanner(smaps); lines.Scan(); {
		line := lines.Bytes()
		if copied, found := bytes.CutPrefix(line, []byte("Anonymous:")); found && file != "" && string(bytes.TrimSpace(copied)) == "0 kB" {
			byFile[file] = append(byFile[file], current)
		}
		if line[0] >= 'A' && line[0] <= 'Z' {
			continue
		}
		// A mapping's first line has its range, rights, offset, device and inode.
		fields := strings.Fields(string(line))
		if file = ""; len(fields) < 5 || strings.Contains(fields[1], "w") || fields[4] == "0" {
			continue
		}
		from, to, _ := strings.Cut(fields[0], "-")
		start, _ := strconv.ParseUint(from, 16, 64)
		end, _ := strconv.ParseUint(to, 16, 64)
		if file, current = fields[3]+" "+fields[4], (span{uintptr(start), uintptr(end)}); current.start <= address && address < current.end {
			program = file
		}
	}
	return byFile[program]
}

func dropProgramPages() {
	for _, part := range programPages() {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, part.start, part.end-part.start, unix.MADV_DONTNEED) // At worst they stay.
	}
}
