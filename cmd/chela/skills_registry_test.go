package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

// forges stands in for GitLab, SonarQube and NetBox. What it has no answer for, it echoes.
func forges(w http.ResponseWriter, r *http.Request) {
	user, _, _ := r.BasicAuth()
	if r.Header.Get("Private-Token") != canary && user != canary && r.Header.Get("Authorization") != "Token "+canary {
		http.Error(w, "who are you?", http.StatusUnauthorized)
		return
	}
	body, _ := io.ReadAll(r.Body)
	switch page := r.URL.Query().Get("page"); r.URL.Path {
	case "/api/v4/issues":
		w.Header().Set("X-Next-Page", map[string]string{"1": "2"}[page])
		fmt.Fprintf(w, `[{"iid": %s}]`, page)
	case "/api/v4/absent":
		http.Error(w, "no such project", http.StatusNotFound)
	case "/api/qualitygates/project_status":
		fmt.Fprint(w, `{"projectStatus": {"status": "ERROR", "conditions": [{"status": "ERROR", "metricKey": "new_coverage", "comparator": "LT", "errorThreshold": "80", "actualValue": "61"}]}}`)
	case "/api/issues/search":
		fmt.Fprint(w, `{"paging": {"total": 1}, "issues": [{"project": "a:b", "component": "a:b:src/x.go", "line": 7, "severity": "MAJOR", "type": "BUG", "rule": "go:S1", "message": "Fix"}]}`)
	case "/api/measures/component_tree":
		fmt.Fprint(w, `{"components": [{"path": "src/x.go", "measures": [{"period": {"value": "9"}}]}]}`)
	default:
		fmt.Fprintf(w, "%q", fmt.Sprint(r.Method, " ", r.RequestURI, " ", string(body)))
	}
}

func TestTheSkillsThatComeWithChelaInstallAndRunInTheSandbox(t *testing.T) {
	needPrograms(t, "curl", "git", "jq", "python3", "sqlite3", "tshark")
	s := newSandboxSite(t)
	url := byName(serveLocally(t, http.HandlerFunc(forges)))
	s.configure(fmt.Sprintf(`plugins: {entries: {"chela-exec": {env: {GITLAB_URL: %q, SONAR_HOST_URL: %[1]q, NETBOX_URL: %[1]q}}}}`, url))
	s.env = append(s.env, "GITLAB_TOKEN="+canary, "SONAR_TOKEN="+canary, "NETBOX_TOKEN="+canary)
	ws := s.serve().connect()
	names := s.json("skills", "list").at("available").pluck("name")
	equal(t, "how many there are", len(names), 8)
	for _, name := range names {
		ws.result("skills.install", fmt.Sprintf(`{source: %q}`, name)).want(`{notes: []}`)
	}
	mentions(t, s.run("skills", "list"), "gitlab is not ready")
	ws.grant("chela-exec", "env:GITLAB_TOKEN", "env:SONAR_TOKEN", "env:NETBOX_TOKEN")
	mentions(t, s.run("skills", "list"), "!not ready", "!come with Chela")

	// One SYN from 192.0.2.1 to port 22 of 192.0.2.2, as raw IP.
	s.write("state/workspace/one.pcap", "\xd4\xc3\xb2\xa1\x02\x00\x04\x00\x00\x00\x00\x00\x00\x00\x00\x00\xff\xff\x00\x00\x65\x00\x00\x00"+
		"\x01\x00\x00\x00\x00\x00\x00\x00\x28\x00\x00\x00\x28\x00\x00\x00"+
		"\x45\x00\x00\x28\x00\x00\x00\x00\x40\x06\x00\x00\xc0\x00\x02\x01\xc0\x00\x02\x02"+
		"\x9c\x40\x00\x16\x00\x00\x00\x00\x00\x00\x00\x00\x50\x02\xff\xff\x00\x00\x00\x00")
	s.write("state/workspace/shop/db.py", `engine = sqlalchemy.create_engine("postgres://shop:hunter2@db.example.com/shop")`+"\n")
	const commit = "git add . && git -c user.name=a -c user.email=a@example.com commit -qm a && "
	for command, want := range map[string][]string{
		`sh @/gitlab/scripts/api.sh ALL issues | jq -c .`:                                               {`[{"iid":1},{"iid":2}]`},
		`sh @/gitlab/scripts/api.sh POST projects/a%2Fb/issues 'title=x&y'`:                             {"POST /api/v4/projects/a%2Fb/issues title=x%26y"},
		`sh @/gitlab/scripts/api.sh GET absent`:                                                         {"GitLab answered 404: no such project", "exit code 1"},
		`sh @/sonarqube/scripts/sonar.sh gate a:b`:                                                      {"new_coverage is 61; fails if LT 80"},
		`sh @/sonarqube/scripts/sonar.sh issues a:b`:                                                    {"1 in all\nsrc/x.go:7\tMAJOR BUG"},
		`sh @/sonarqube/scripts/sonar.sh files a:b new_uncovered_lines`:                                 {"9\tsrc/x.go"},
		`sh @/netbox-infra-manager/scripts/api.sh GET ipam/vlans vid=7`:                                 {"GET /api/ipam/vlans/?vid=7"},
		`sh @/netbox-infra-manager/scripts/api.sh PATCH ipam/vlans/1 '{}'`:                              {"PATCH /api/ipam/vlans/1/ {}"},
		`sh @/server-health/scripts/check.sh $NETBOX_URL`:                                               {" load: ", " memory: ", " disk: ", "SKIP processes", "WARN " + url + ": status 401"},
		`sh @/tcpdump-analyzer/scripts/summary.sh one.pcap`:                                             {"unanswered\n      1 192.0.2.1 to 192.0.2.2 port 22"},
		`sh @/dependency-mapping/scripts/leads.sh shop`:                                                 {"## Databases\ndb.py:1:", "shop:***@db.example.com", "!hunter2"},
		`sqlite3 a.db 'create table a (b references c)' '.read @/database-analyzer/scripts/sqlite.sql'`: {"table a | b | b references c"},
		`git init -q r && cd r && seq 3 > a && ` + commit + `echo 'x ' >> a && ` + commit +
			`sh @/code-review/scripts/diff.sh HEAD~ && sh @/code-review/scripts/lint.sh HEAD~`: {"     .      4 +x", "a:4: trailing whitespace"},
	} {
		mentions(t, ws.exec(strings.ReplaceAll(command, "@/", s.path("state/skills")+"/")), want...)
	}
}
