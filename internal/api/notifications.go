package api

import "strings"

// NotificationEvent goes to every client that may read, with a [Notification].
const NotificationEvent = "notification"

// A Notification is something that the owner should hear of.
type Notification struct {
	// Source is the plugin, or the part of Chela, that sent it.
	Source string `json:"source"`
	Title  string `json:"title"`
	Text   string `json:"text"`
	Time   int64  `json:"ts"`
}

// String leads with the source, so that no plugin can pass for another.
func (n Notification) String() string {
	return strings.TrimSpace("[" + n.Source + "] " + strings.TrimSpace(n.Title+"\n"+n.Text))
}

// SendTo passes over the clients that may not read.
func (n Notification) SendTo(clients []*Client) {
	for _, client := range clients {
		if client.permit(ScopeRead) == nil {
			client.Send(NotificationEvent, n)
		}
	}
}
