package main

import (
	"fmt"
	"strings"
)

// pager is a channel that logs what it sends, and cannot reach "nobody". Its method pager.arrive brings in a message.
const pager = `export default (api) => {
	api.registerChannel({plugin: {
		id: "pager",
		config: {listAccountIds: () => ["home", "work"]},
		outbound: {sendText({accountId, to, text}) {
			if (to === "nobody") throw new Error("no such chat")
			api.logger.info("paged " + to + " from " + accountId + ": " + text)
		}},
	}})
	api.registerGatewayMethod("pager.arrive", async ({params, respond}) => {
		let reply = ""
		await api.runtime.channel.reply.dispatchReplyWithBufferedBlockDispatcher({
			ctx: {Body: params.text, SenderId: params.from, AccountId: "work"}, dispatcherOptions: {deliver({text}) { reply = text }},
		})
		respond(true, {reply})
	})
}`

func (s *site) addPager() *site {
	s.writePlugin("pager", pager)
	s.write("state/extensions/pager/openclaw.plugin.json", `{"id": "pager", "channels": ["pager"], "configSchema": {}}`)
	return s
}

func (s *socket) page(from, text string) string {
	s.t.Helper()
	return s.result("pager.arrive", fmt.Sprintf(`{from: %q, text: %q}`, from, text)).text("reply")
}

// addJob adds a job that is due in a year unless its JSON5 members say otherwise, and returns its id.
func (s *socket) addJob(members string) string {
	s.t.Helper()
	if !strings.Contains(members, "schedule:") {
		members += `, schedule: {kind: "at", at: "365d"}`
	}
	return s.result("cron.add", "{"+members+"}").text("id")
}

// runJob returns the run once it is over.
func (s *socket) runJob(id string) doc {
	s.t.Helper()
	return s.awaitRun(s.result("cron.run", fmt.Sprintf(`{id: %q}`, id)).text("runId"))
}

func (s *socket) awaitRun(id string) doc {
	s.t.Helper()
	return s.result("sop.show", fmt.Sprintf(`{runId: %q, wait: true}`, id))
}

// history lists all the runs that the JSON5 members pick, the newest first.
func (s *socket) history(method, members string) (entries []doc) {
	s.t.Helper()
	for {
		page := s.result(method, fmt.Sprintf(`{offset: %d, %s}`, len(entries), members))
		for _, entry := range page.at("entries").value.([]any) {
			entries = append(entries, doc{s.t, entry})
		}
		if page.is(`{hasMore: false}`) {
			return entries
		}
	}
}

// awaitEntry waits until a job's history has an entry that fits the pattern, and returns the oldest such.
func (s *socket) awaitEntry(job, pattern string) (found doc) {
	s.t.Helper()
	eventually(s.t, "a run "+pattern, func() bool {
		for _, entry := range s.history("cron.runs", fmt.Sprintf(`id: %q, includeOpen: true`, job)) {
			if entry.is(pattern) {
				found = entry
			}
		}
		return found.value != nil
	})
	return found
}

func (d doc) number(path string) int64 {
	number, _ := d.at(path).value.(float64)
	return int64(number)
}

// timesAsked counts the model's requests whose last message holds a text.
func (m *model) timesAsked(text string) (count int) {
	for _, request := range m.requests() {
		if strings.Contains(request.Last().Text, text) {
			count++
		}
	}
	return count
}
