package web

import (
	"strings"

	"github.com/a-h/templ"

	"github.com/chela-gateway/chela/internal/api"
	"github.com/chela-gateway/chela/internal/config"
)

func channelsPage(v *visit) templ.Component {
	f := v.frame("Channels and nodes", "channels", livePoll)
	return channelsView(f, call[api.ChannelStatus](v, "channels.status", nil).Accounts, call[api.ChannelList](v, "channels.list", nil).Waiting,
		call[api.NodeList](v, "node.list", nil).Nodes)
}

// addChannel takes the inputs that are named "<channel>.<setting>".
func addChannel(v *visit) outcome {
	params := api.ChannelParams{Channel: v.text("channel"), Settings: config.Tree{}}
	for name := range v.Form {
		if key, isSetting := strings.CutPrefix(name, params.Channel+"."); isSetting && v.text(name) != "" {
			params.Settings[key] = v.text(name)
		}
	}
	call[any](v, "channels.add", params)
	return outcome{Toast: "Added. Write to the bot, and you can let yourself in here."}
}

func pairNode(v *visit) outcome {
	return outcome{Dialog: v.html(pairingView(call[api.PairingCode](v, "node.pair.code", nil)))}
}
