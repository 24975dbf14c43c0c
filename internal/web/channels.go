package web

import (
	"github.com/a-h/templ"

	"github.com/chela-gateway/chela/internal/api"
)

func channelsPage(v *visit) templ.Component {
	f := v.frame("Channels and nodes", "channels", livePoll)
	return channelsView(f, call[api.ChannelList](v, "channels.list", nil), call[api.NodeList](v, "node.list", nil).Nodes)
}

func pairNode(v *visit) outcome {
	return outcome{Dialog: v.html(pairingView(call[api.PairingCode](v, "node.pair.code", nil)))}
}
