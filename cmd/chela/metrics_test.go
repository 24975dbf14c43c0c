package main

import (
	"regexp"
	"testing"
)

func TestMetricsCountEachPluginAcrossReloads(t *testing.T) {
	s := newSite(t).addProbe("probe").addProbe("asleep")
	g := s.serve()
	ws := g.connect()
	ws.ask(`call probe_echo {"text": "hi"}`)
	s.run("plugins", "reload", "probe")
	ws.invoke("probe_fail", `{}`)
	g.request("GET /metrics", "", "Authorization: ").status(401)

	body := g.request("GET /metrics", "").status(200).body
	mentions(t, body,
		"# TYPE chela_plugin_calls_total counter\n", `chela_plugin_calls_total{plugin="probe"} 2`+"\n", `chela_plugin_errors_total{plugin="probe"} 1`+"\n",
		`chela_plugin_calls_total{plugin="asleep"} 0`+"\n", `chela_plugin_memory_bytes{plugin="asleep"} 0`+"\n", `chela_plugin_status{plugin="probe",status="loaded"} 1`,
		"chela_turn_calls_total 1\n", `chela_hook_calls_total{plugin="chela-log",event="gateway:start"} 1`, "chela_processes 2\n")
	for _, positive := range []string{`chela_plugin_memory_bytes\{plugin="probe"\} [1-9]`, `chela_plugin_seconds_total\{plugin="probe"\} [0-9.]*[1-9]`} {
		if !regexp.MustCompile(positive).MatchString(body) {
			t.Errorf("no line matches %s in:\n%s", positive, body)
		}
	}
}
