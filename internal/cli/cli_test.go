package cli

import (
	"encoding/json"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/chela-gateway/chela/internal/gateway"
	"github.com/chela-gateway/chela/internal/home"
)

// A suspended gateway keeps its lock and its port, on which the system still takes connections.
func TestASuspendedGatewayFailsACommand(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	state := home.Dir(t.TempDir())
	t.Setenv("CHELA_HOME", string(state))
	port, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	defer port.Close()
	contact, _ := json.Marshal(gateway.Contact{PID: os.Getpid(), Address: port.Addr().String()})
	must(home.WriteFile(state.Path(home.ContactFile), contact))
	lock := flock.New(state.Path(home.LockFile))
	must(lock.Lock())
	defer lock.Close()
	defer func(usual time.Duration) { dialPatience = usual }(dialPatience)
	dialPatience = 50 * time.Millisecond

	for _, line := range []string{"tools list", "gateway status", "gateway stop", "mcp"} {
		a := &app{}
		if err := a.execute(a.root(), strings.Fields(line)); err == nil || !strings.Contains(err.Error(), "resume it with `fg`") {
			t.Errorf("chela %s: got %v", line, err)
		}
	}
}
