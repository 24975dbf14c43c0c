package gateway

import (
	"context"
	"errors"
	"maps"
	"net"

	"github.com/chela-gateway/chela/internal/api"
)

// A SignInLink is the result of "ui.link". It signs one browser in to the Control UI.
type SignInLink struct {
	URL string `json:"url"`
}

// assembleUI adds the methods that the Control UI needs beyond the CLI's.
func (g *gateway) assembleUI(table *api.Table, chat *api.Chat, plugins *api.Plugins, models *api.Models) {
	g.ui.Table, g.ui.Guard, g.ui.Store, g.http.UI = table, g.guard, g.store, &g.ui
	for _, part := range []api.Methods{chat.ConversationMethods(), plugins.FormMethods(), models.SetupMethods(), api.LogMethods(g.options.Home.Log())} {
		maps.Copy(table.Methods, part)
	}
	table.Methods["ui.link"] = api.Handle(api.ScopeAdmin, func(context.Context, api.Call, struct{}) (SignInLink, error) {
		if g.port == nil {
			return SignInLink{}, errors.New("no gateway is running; start one with `chela gateway`")
		}
		return SignInLink{g.signInLink()}, nil
	})
}

func (g *gateway) signInLink() string {
	address := g.port.address()
	reached := address.String()
	if address.Addr().IsUnspecified() {
		_, port, _ := net.SplitHostPort(reached)
		reached = "127.0.0.1:" + port
	} else if !address.Addr().IsLoopback() {
		return g.ui.NewLink("https://" + reached)
	}
	return g.ui.NewLink("http://" + reached)
}

// clients lists those that hear the events which go to everyone.
func (g *gateway) clients() []*api.Client { return append(g.socket.Clients(), g.ui.Clients()...) }
