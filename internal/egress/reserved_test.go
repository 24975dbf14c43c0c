package egress

import (
	"errors"
	"testing"
)

func TestOnlyANamedGrantReachesTheDatabasesPort(t *testing.T) {
	const port = ":15432"
	Reserve([]uint16{15432})
	defer Reserve(nil)
	for _, host := range []string{"public.example", "private.example"} {
		w := &world{names: map[string]string{"public.example": "93.184.216.34", "private.example": "10.0.0.5"}}
		_, err := w.guard(Policy{Public: true, Services: []string{"10.0.0.0/8"}, Inferred: []string{host + port}}).DialContext(t.Context(), "tcp", host+port)
		if !errors.Is(err, ErrDenied) || len(w.dialed) > 0 || w.denials[0].Grant != "net:"+host+port || !NeedsNaming(host+port) {
			t.Errorf("%s: got %v, having dialed %v", host, err, w.dialed)
		}
		if _, err := w.guard(Policy{Services: []string{host + port}}).DialContext(t.Context(), "tcp", host+port); len(w.dialed) != 1 {
			t.Errorf("%s, by name: %v", host, err)
		}
	}
}
