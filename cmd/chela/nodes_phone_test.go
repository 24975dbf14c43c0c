package main

import (
	"image/jpeg"
	"strings"
	"testing"
)

func TestPhonePagePairsAndTakesAPhoto(t *testing.T) {
	s := newSite(t)
	s.configure(`gateway: {tls: {enabled: true}}`)
	g := s.serve()
	ws, page := g.connect(), s.json("nodes", "pair").want(`{page: "~^https://"}`).text("page")
	mentions(t, g.request("GET /node/", "", "Authorization: ").status(200).Header.Get("Content-Security-Policy"), "default-src 'none'", "!unsafe")
	b := s.browser("--use-fake-device-for-media-stream", "--ignore-certificate-errors")
	b.do("permit", "camera", "geolocation", "notifications")
	b.do("locate", 48.5, 16.25)
	b.open(page)
	b.fill("#name", "pocket")
	ws.result("node.list", `{}`).want(`{nodes: []}`)
	b.click(named("button", "Pair"))
	b.see("text=Connected as pocket")
	b.audit()
	ws.callNode("pocket", "camera.snap", `{}`).want(failsWith("NOT_ALLOWED"))

	for _, name := range []string{"camera", "location", "notifications"} {
		b.click("#" + name)
	}
	s.run("nodes", "invoke", "pocket", "camera.snap", "--params", `{maxWidth: 320}`, "--out", "photo.jpg")
	photo, err := jpeg.Decode(strings.NewReader(readFile(t, s.path("photo.jpg"))))
	must(t, err)
	red, green, _, _ := photo.At(2, photo.Bounds().Dy()-2).RGBA()
	equal(t, "the photo's width, and whether it has the fake camera's green", []any{photo.Bounds().Dx(), green > red+0x2000}, []any{320, true})
	ws.ask(`call nodes {"node": "pocket", "command": "camera.snap"}`)
	ws.result("chat.history", `{}`).want(`{messages: [{}, {}, {content: [{type: "text"}, {type: "image", mimeType: "image/jpeg"}]}, {}]}`)
	ws.callNode("pocket", "location.get", `{}`).want(`{payload: {payload: {lat: 48.5, lon: 16.25}}}`)

	// It comes back by its stored key, and gets what waited for it.
	b.open("about:blank")
	ws.awaitNodes(`[{connected: false}]`)
	queued := ws.queue("pocket", "system.notify", `{title: "<b>Tea</b>", body: "is ready"}`)
	address, _, _ := strings.Cut(page, "#")
	b.open(address)
	ws.awaitWork(queued, `{state: "done"}`)
	mentions(t, b.see("#activity"), "<b>Tea</b>\nis ready")
	s.run("nodes", "revoke", "pocket")
	b.see("text=was revoked")
}
