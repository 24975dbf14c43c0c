package main

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/chela-gateway/chela/internal/text"
)

func (s *site) writeProgram(name, script string) {
	s.t.Helper()
	syscall.ForkLock.RLock() // A child that another test forks meanwhile would keep the file busy.
	defer syscall.ForkLock.RUnlock()
	s.write(name, "#!/bin/sh\n"+script+"\n")
	must(s.t, os.Chmod(s.path(name), 0o700))
}

func (s *site) awaitFile(name string) (content string) {
	s.t.Helper()
	eventually(s.t, name, func() bool {
		data, _ := os.ReadFile(s.path(name))
		content = string(data)
		return strings.HasSuffix(content, "\n")
	})
	return strings.TrimSpace(content)
}

func shell(script string) string { return fmt.Sprintf(`{command: ["sh", "-c", %q]}`, script) }

func TestNodeRunsOnlyWhatItsOwnListAllows_D11(t *testing.T) {
	s := newSite(t)
	ws, machine := s.serve().connect(), s.otherMachine()
	machine.writeProgram("elsewhere/echo", "touch "+machine.path("ran"))
	node := s.joinAs("box", machine)
	mentions(t, s.fail("nodes", "invoke", "box", "system.run", "--params", `{command: ["echo", "hi"]}`), "--allow 'run:echo'")
	ws.callNode("box", "file.fetch", `{path: "~/.keep"}`).want(failsWith("NOT_ALLOWED"))
	ws.callNode("box", "system.which", `{bins: ["sh", "absent", "/bin/sh"]}`).want(`{payload: {payloadJSON: '{"bins":{"sh":"/usr/bin/sh"}}'}}`)
	mentions(t, s.run("nodes", "list"), "  system.notify, system.which; not allowed there: ", "file.write, system.run\n")
	mentions(t, s.fail("nodes", "invoke", "box", "file.fetch", "--queue", "--out", "f"), "chela nodes work ID --out FILE")
	node.signal(syscall.SIGTERM)
	equal(t, "the exit code", node.wait(), 0)

	mentions(t, machine.fail("node", "start", "--allow", "brwoser"), `did you mean "browser"`)
	machine.start("node", "start", "--allow", "run:echo", "--allow", " RUN: printenv  HOME ").awaitOutput("msg=connected")
	mentions(t, s.run("nodes", "list"), "system.run, system.which; not allowed there: ")
	ws.callNode("box", "system.run", `{command: ["echo", "$HOME; id", "é"]}`).want(`{payload: {payload: {stdout: "$HOME; id é\n", exitCode: 0, success: true}}}`)
	ws.callNode("box", "system.run", `{command: ["/usr/bin/printenv", "HOME", "CHELA_HOME"]}`).want(fmt.Sprintf(`{payload: {payload: {stdout: "%s\n", exitCode: 1}}}`, machine.path("home")))
	for params, code := range map[string]string{
		`{command: ["printenv"]}`:         "NOT_ALLOWED",
		`{command: ["printenv", "PATH"]}`: "NOT_ALLOWED",
		shell("echo"):                     "NOT_ALLOWED",
		fmt.Sprintf(`{command: [%q]}`, machine.path("elsewhere/echo")):         "NOT_ALLOWED",
		fmt.Sprintf(`{command: ["echo"], cwd: %q}`, machine.path("elsewhere")): "NOT_ALLOWED",
		`{command: ["echo"], env: {PATH: "."}}`:                                "INVALID_REQUEST",
		`{command: ["echo", "shown"], Command: ["echo", "hidden"]}`:            "INVALID_REQUEST",
		`{command: "echo hi"}`: "INVALID_REQUEST",
		`{}`:                   "INVALID_REQUEST",
	} {
		ws.callNode("box", "system.run", params).want(failsWith(code))
	}
	_, err := os.Stat(machine.path("ran"))
	equal(t, "whether the other echo ran", err == nil, false)
}

func TestCallersDeadlineIsTheOnlyOneAndStopsTheCommand_N3(t *testing.T) {
	s := newSite(t)
	s.configure(`tools: {timeoutSeconds: 0.001}`)
	g, machine := s.serve(), s.otherMachine()
	ws := g.connect()
	s.joinAs("box", machine, "--allow", "run:*")
	ws.callNode("box", "system.run", shell("sleep 0.2; echo whole"), "timeoutMs: 3600000").want(`{payload: {payload: {stdout: "whole\n"}}}`)
	ws.callNode("box", "system.run", shell("yes | head -c 9999999")).want(`{payload: {payload: {truncated: true, success: true}}}`)

	awaitEnd := func(file string) {
		pid, err := strconv.Atoi(machine.awaitFile("home/" + file))
		must(t, err)
		awaitGone(t, map[string]int{"what the command started": pid})
	}
	late := ws.callNode("box", "system.run", shell("sleep 600 & echo $! > late; wait"), "timeoutMs: 1500")
	equal(t, "whether it timed out: "+late.String(), late.is(`{payload: {payload: {timedOut: true, success: false}}}`) || late.is(failsWith("TIMEOUT")), true)
	awaitEnd("late")

	caller := s.start("nodes", "invoke", "box", "system.run", "--params", shell("sleep 600 & echo $! > left; wait"))
	machine.awaitFile("home/left")
	caller.kill()
	awaitEnd("left")
}

func TestSilentNodeGoesOfflineAndReturnsWithoutPairing_N2(t *testing.T) {
	s := newSite(t)
	s.configure(`gateway: {nodes: {pingSeconds: 1}}`)
	ws := s.serve().connect()
	node := s.joinAs("box", s.otherMachine())
	node.signal(syscall.SIGSTOP)
	eventually(t, "the node to stop", func() bool {
		return strings.Contains(readFile(t, fmt.Sprintf("/proc/%d/stat", node.cmd.Process.Pid)), ") T")
	})
	ws.callNode("box", "system.which", `{}`, "timeoutMs: 3600000").want(`{error: {details: {code: "~DISCONNECTED|NOT_CONNECTED"}}}`)
	ws.callNode("box", "system.which", `{}`).want(failsWith("NOT_CONNECTED"))
	mentions(t, s.run("nodes", "list"), "offline since")
	node.signal(syscall.SIGCONT)
	eventually(t, "the node to answer", func() bool { return ws.callNode("box", "system.which", `{}`).is(`{ok: true}`) })
	ws.frames(`{event: "node.pair.requested"}`).want(`[]`)
}

func TestKilledNodeDoesNotRunQueuedWorkAgain(t *testing.T) {
	s := newSite(t)
	ws, machine := s.serve().connect(), s.otherMachine()
	node := s.joinAs("box", machine, "--allow", "run:sh")
	first, second := ws.queue("box", "system.run", shell("echo first >> ran; kill -9 $PPID")), ws.queue("box", "system.run", shell("echo second >> ran"))
	node.wait()
	machine.start("node", "start", "--allow", "run:sh")
	ws.awaitWork(first, `{state: "failed", error: "~will not run it again"}`)
	ws.awaitWork(second, `{state: "done"}`)
	equal(t, "what ran", machine.awaitFile("home/ran"), "first\nsecond")
}

func TestFilesTravelBothWaysWithinTheAllowedFolders(t *testing.T) {
	s := newSite(t)
	ws, machine := s.serve().connect(), s.otherMachine()
	machine.write("home/docs/note.txt", "a note")
	machine.write("home/drop/.keep", "")
	s.write("private.txt", "private")
	must(t, os.Symlink(s.path("private.txt"), machine.path("home/docs/link")))
	must(t, os.Symlink("../planted", machine.path("home/drop/dangling")))
	s.joinAs("box", machine, "--allow", "write:home/drop", "--allow", "read:.")

	large := make([]byte, 3<<20)
	_, _ = rand.Read(large)
	s.write("large", string(large))
	s.run("nodes", "invoke", "box", "file.write", "--params", `{path: "~/drop/a/large"}`, "--in", "large")
	s.run("nodes", "invoke", "box", "file.fetch", "--params", `{path: "~/drop/a/large"}`, "--out", "back")
	equal(t, "whether the file came back whole", readFile(t, s.path("back")) == string(large), true)
	ws.callNode("box", "dir.list", `{path: "~/docs"}`).want(`{payload: {payload: {entries: [{name: "link"}, {name: "note.txt", size: 6}]}}}`)

	fetched := ws.ask(`call nodes {"node": "box", "command": "file.fetch", "params": {"path": "~/docs/note.txt"}}`)
	mentions(t, fetched, "a note", "!base64")
	saved := regexp.MustCompile(`from-nodes/[^"]+`).FindString(fetched)
	ws.ask(fmt.Sprintf(`call nodes {"node": "box", "command": "file.write", "params": {"path": "~/drop/copy"}, "upload": %q}`, saved))
	equal(t, "the copy", readFile(t, machine.path("home/drop/copy")), "a note")
	mentions(t, ws.invoke("nodes", `{node: "box", command: "file.write", params: {path: "~/drop/token"}, upload: "../token"}`), "error:", "escapes")

	for _, path := range []string{s.path("private.txt"), "~/docs/../../../" + filepath.Base(s.dir) + "/private.txt", "~/docs/link", machine.path("state/node/identity.json")} {
		ws.callNode("box", "file.fetch", fmt.Sprintf(`{path: %q}`, path)).want(failsWith("NOT_ALLOWED"))
	}
	ws.callNode("box", "file.write", `{path: "~/docs/new", contentBase64: ""}`).want(failsWith("NOT_ALLOWED"))
	ws.callNode("box", "file.write", `{path: "~/drop/dangling", contentBase64: "", overwrite: true}`).want(`{error: {message: "~escapes"}}`)
	ws.callNode("box", "file.write", `{path: "~/drop/copy", contentBase64: ""}`).want(`{error: {message: "~set overwrite"}}`)
	must(t, os.Truncate(machine.path("home/docs/note.txt"), 17<<20))
	ws.callNode("box", "file.fetch", `{path: "~/docs/note.txt"}`).want(`{error: {message: "~over the 16 MiB"}}`)
}

// The stand-ins take the arguments, and print the shapes, of Termux:API's programs.
func TestNodeInTermuxOffersWhatTermuxAPIHas(t *testing.T) {
	s := newSite(t)
	ws, phone := s.serve().connect(), s.otherMachine()
	phone.writeProgram("bin/termux-sms-send", `echo "$* <$(cat)>" >> ~/sent`)
	phone.writeProgram("bin/termux-notification", `printf '%s|' "$@" > ~/shown; echo >> ~/shown`)
	phone.writeProgram("bin/termux-sms-list", `echo '[{"body": "hello"}]'`)
	phone.writeProgram("bin/termux-camera-info", `echo '[{"id": "0", "facing": "back"}, {"id": "1", "facing": "front"}, {"id": "5", "facing": 2}]'`)
	phone.writeProgram("bin/termux-camera-photo", `printf '\377\330\377camera %s' "$2" > "$3"`)
	phone.writeProgram("bin/termux-location", `[ "$2" = gps ] && echo '{"error": "no permission"}' || echo '{"latitude": 1.5, "longitude": 2.5, "accuracy": 9}'`)
	s.joinAs("phone", phone, "--allow", "sms.send", "--allow", "camera", "--allow", "location")

	ws.callNode("phone", "sms.send", `{to: "+1 (555) 555-0123", message: "-n $(id)"}`).want(`{ok: true}`)
	ws.callNode("phone", "sms.send", `{to: "123 --ei slot 1", message: "x"}`).want(failsWith("INVALID_REQUEST"))
	equal(t, "what was sent", phone.awaitFile("home/sent"), "-n +15555550123 <-n $(id)>")
	ws.callNode("phone", "sms.search", `{}`).want(failsWith("NOT_ALLOWED"))
	ws.callNode("phone", "system.notify", `{title: "--action", body: "a b"}`).want(`{ok: true}`)
	equal(t, "the notification", phone.awaitFile("home/shown"), "-t|--action|-c|a b|")
	ws.callNode("phone", "location.get", `{}`).want(`{payload: {payload: {lat: 1.5, lon: 2.5, accuracyMeters: 9}}}`)
	ws.callNode("phone", "location.get", `{desiredAccuracy: "precise"}`).want(`{error: {message: "termux-location: no permission"}}`)
	s.run("nodes", "invoke", "phone", "camera.snap", "--params", `{facing: "front"}`, "--out", "photo")
	equal(t, "the photo", readFile(t, s.path("photo")), "\xff\xd8\xffcamera 1")
}

func TestBrowserProxyFillsInAForm(t *testing.T) {
	needPrograms(t, "chromium")
	s := newSite(t)
	url := serveLocally(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		if r.Method == http.MethodPost {
			_ = r.ParseForm()
			fmt.Fprintf(w, `<title>Thanks</title><p>Got %s</p><a href="/tab" target="_blank">Again</a>`, strings.ReplaceAll(r.PostForm.Encode(), "&", " "))
			return
		}
		fmt.Fprint(w, `<title>Order</title><form method="post"><label>Name <input name="name" value="old"></label>
			<select name="size"><option>Small<option>Large</select><input type="checkbox" name="gift" onclick="alert('Sure')">
			<p style="height: 3000px">Long</p><button>Send</button></form>`)
	}))
	ws := s.serve().connect()
	// Chromium's own sandbox does not start as root, nor in most containers. The proxy keeps its own requests off the network.
	node := s.joinAs("desk", s.otherMachine(), "--allow", "browser", "--browser", "chromium --no-sandbox --proxy-server="+serveLocally(t, http.NotFoundHandler()))
	do := func(action, params string) doc {
		t.Helper()
		return ws.callNode("desk", "browser."+action, params).want(`{ok: true}`).at("payload.payload")
	}
	page := do("open", fmt.Sprintf(`{url: %q}`, url)).want(`{title: "Order"}`).text("text")
	ref := func(control string) string {
		mentions(t, page, control)
		return regexp.MustCompile(`\[ref (\d+)\] ` + control).FindStringSubmatch(page)[1]
	}
	do("type", fmt.Sprintf(`{ref: %s, text: "Zoë"}`, ref(`textbox "Name" = "old"`)))
	do("type", `{selector: "select", text: "Large"}`)
	do("click", `{selector: "[name=gift]"}`)
	mentions(t, do("read", `{}`).text("text"), `= "Zoë"`, "checked")
	do("click", fmt.Sprintf(`{ref: %s}`, ref(`button "Send"`))).want(`{title: "Thanks", text: "~Got gift=on name=Zo%C3%AB size=Large"}`)
	do("click", `{selector: "a"}`)
	eventually(t, "the new tab", func() bool { return do("read", `{}`).is(`{url: "~/tab$", text: "~Send"}`) })
	do("type", `{selector: "input", text: "", submit: true}`).want(`{text: "~Got name= size=Small"}`)
	ws.answer(ws.beginCall("nodes", `{node: "desk", command: "browser.screenshot"}`)).want(`{payload: {result: {content: [{type: "text"}, {type: "image", mimeType: "image/jpeg"}]}}}`)
	ws.callNode("desk", "browser.click", `{selector: "#absent"}`).want(`{error: {message: "~nothing on the page"}}`)
	ws.callNode("desk", "browser.open", fmt.Sprintf(`{url: "file://%s"}`, s.path("state/token"))).want(`{error: {message: "~must start with http"}}`)

	browser := node.children()
	node.signal(syscall.SIGTERM)
	node.wait()
	awaitGone(t, browser)
}

// inNamespace has a site's commands run in the namespaces of a new process, and returns how to run others there.
func (s *site) inNamespace(unshare string) (enter string, pid int) {
	s.t.Helper()
	chela := s.executable()
	s.env = append(s.env, "PATH=/usr/bin:/bin:/usr/sbin:/sbin")
	s.program = "/bin/sh"
	holder := s.start("-c", "exec "+unshare+" sh -c 'ip link set lo up && echo ready && exec sleep 600'")
	holder.awaitOutput("ready")
	enter = fmt.Sprintf("nsenter --target %d --user --net --preserve-credentials", holder.cmd.Process.Pid)
	s.writeProgram("chela", "exec "+enter+" "+text.ShellQuote(chela)+` "$@"`)
	s.program = s.path("chela")
	return enter, holder.cmd.Process.Pid
}

func TestNodeOnAnotherNetworkIsCutOffAndDoesItsQueuedWorkOnce(t *testing.T) {
	needPrograms(t, "ip")
	s := newSite(t)
	s.configure(`gateway: {bind: "lan", nodes: {pingSeconds: 1}}`)
	machine, admin := s.otherMachine(), s.otherMachine()
	here, _ := s.inNamespace("unshare --user --map-root-user --net")
	there, pid := machine.inNamespace(here + " unshare --net")
	admin.program, admin.env = "/bin/sh", append(admin.env, "PATH=/usr/bin:/bin:/usr/sbin:/sbin")
	sh := func(format string, args ...any) string { return admin.run("-ec", fmt.Sprintf(format, args...)) }
	sh(`%[1]s ip link add name near type veth peer name far netns %[3]d; %[1]s ip address add 10.7.0.1/24 dev near; %[1]s ip link set near up
		%[2]s ip address add 10.7.0.2/24 dev far; %[2]s ip link set far up`, here, there, pid)
	g := s.serve()

	pairing := s.json("nodes", "pair").want(`{url: "~^wss://10.7.0.1:", tlsFingerprint: "~^[0-9a-f]{64}$", warning: null}`)
	address := strings.TrimPrefix(pairing.text("url"), "wss://")
	plain := func() string {
		return sh(`%s curl -s -H 'Authorization: Bearer %s' http://%s/api/node`, there, g.token, address)
	}
	mentions(t, plain(), "use https://", "gateway.trustedProxies")
	for want, flags := range map[string][]string{"certificate signed by unknown authority": nil, "not abcd": {"--fingerprint", "AB:CD"}} {
		doubter := machine.start(append([]string{"node", "start", "--url", pairing.text("url")}, flags...)...)
		doubter.awaitOutput(want)
		doubter.kill()
	}
	node := s.joinAs("far", machine, "--allow", "run:sh")
	run := func(script string, flags ...string) (answer doc) {
		return s.json(append([]string{"nodes", "invoke", "far", "system.run", "--params", shell(script)}, flags...)...)
	}
	run("ip -brief address show far").want(`{payload: {stdout: "~10.7.0.2"}}`)

	first := run("echo first >> ran; until [ -e cut ]; do sleep 0.02; done; echo finished", "--queue").text("queued.id")
	machine.awaitFile("home/ran")
	sh("%s ip link set near down", here)
	machine.write("home/cut", "")
	eventually(t, "the node to be offline", func() bool { return s.json("nodes", "list").is(`{nodes: [{connected: false}]}`) })
	node.awaitOutput("trying again")
	second := run("echo second >> ran", "--queue").text("queued.id")
	sh("%s ip link set near up", here)
	for _, id := range []string{first, second} {
		eventually(t, "the work to be done", func() bool { return s.json("nodes", "work", id).is(`{state: "done"}`) })
	}
	mentions(t, s.run("nodes", "work", first), "finished")
	mentions(t, node.stderr.String(), `is not run again" id=`+first)
	equal(t, "what ran", machine.awaitFile("home/ran"), "first\nsecond")

	s.reconfigure(g, `gateway: {bind: "lan", trustedProxies: ["10.7.0.2"]}`)
	mentions(t, plain(), `"far"`)
}
