package web

import (
	"github.com/a-h/templ"

	"github.com/chela-gateway/chela/internal/api"
)

func channelsPage(v *visit) templ.Component {
	return channelsView(v.frame("Channels and nodes", "channels", livePoll), call[api.ChannelList](v, "channels.list", nil))
}
