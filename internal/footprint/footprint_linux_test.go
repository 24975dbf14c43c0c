package footprint

import (
	"slices"
	"strings"
	"testing"
)

func TestOnlyTheProgramsUnchangedPagesAreDropped(t *testing.T) {
	const smaps = `1000-2000 r--p 00000000 08:01 77 /bin/a program
Anonymous:             0 kB
2000-3000 r-xp 00001000 08:01 77 /bin/a program
Size:                  4 kB
Anonymous:             0 kB
3000-4000 r--p 00002000 08:01 77 /bin/a program
Anonymous:             4 kB
4000-5000 rw-p 00003000 08:01 77 /bin/a program
Anonymous:             0 kB
a000-b000 r--s 00000000 08:01 78 /another
Anonymous:             0 kB
b000-c000 r-xp 00000000 00:00 0
Anonymous:             0 kB
`
	if got := unchangedParts(strings.NewReader(smaps), 0x2800); !slices.Equal(got, []span{{0x1000, 0x2000}, {0x2000, 0x3000}}) {
		t.Errorf("got %x", got)
	}
	if got := unchangedParts(strings.NewReader(smaps), 0xb800); got != nil {
		t.Errorf("for an unpacked program, got %x", got)
	}
	if trim(); len(programPages()) == 0 {
		t.Error("this program's pages were not found")
	}
}
