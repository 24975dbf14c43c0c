package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// An ircServer is a real ngircd, on loopback.
type ircServer struct {
	t          *testing.T
	port, conf string
	*process
}

func startIRC(t *testing.T) *ircServer {
	needPrograms(t, "ngircd", "ii")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	server := &ircServer{t: t, conf: filepath.Join(t.TempDir(), "ngircd.conf")}
	_, server.port, _ = net.SplitHostPort(listener.Addr().String())
	must(t, listener.Close())
	must(t, os.WriteFile(server.conf, fmt.Appendf(nil, `[Global]
		Name = irc.test
		Info = test
		Listen = 127.0.0.1
		Ports = %s
		MotdPhrase = hello
		Password = irc-secret-word
		[Limits]
		MaxConnectionsIP = 0
		MaxPenaltyTime = 0
		[Options]
		DNS = no
		Ident = no
		PAM = no
		IncludeDir = %s
	`, server.port, t.TempDir()), 0o600))
	server.start()
	return server
}

func (i *ircServer) start() {
	i.process = startProcess(i.t, exec.Command("/usr/sbin/ngircd", "--nodaemon", "--config", i.conf))
	eventually(i.t, "ngircd to listen", func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+i.port)
		return err == nil && conn.Close() == nil
	})
}

// An ircClient is a real ii, which has a pipe to write to and a file to read for each chat.
type ircClient struct {
	t   *testing.T
	dir string
}

func (i *ircServer) join(nick string) ircClient {
	dir := i.t.TempDir()
	cmd := exec.Command("/usr/bin/ii", "-s", "127.0.0.1", "-p", i.port, "-n", nick, "-i", dir, "-k", "PASSWORD")
	cmd.Env = []string{"PASSWORD=irc-secret-word"}
	startProcess(i.t, cmd)
	client := ircClient{i.t, filepath.Join(dir, "127.0.0.1")}
	client.await("", "End of MOTD")
	return client
}

func (c ircClient) write(chat, line string) {
	c.t.Helper()
	pipe, err := os.OpenFile(filepath.Join(c.dir, chat, "in"), os.O_WRONLY, 0)
	must(c.t, err)
	defer pipe.Close()
	_, err = pipe.WriteString(line + "\n")
	must(c.t, err)
}

func (c ircClient) await(chat, text string) (heard string) {
	c.t.Helper()
	eventually(c.t, fmt.Sprintf("%q in the chat %q", text, chat), func() bool {
		data, _ := os.ReadFile(filepath.Join(c.dir, chat, "out"))
		heard = string(data)
		return strings.Contains(heard, text)
	})
	return heard
}

func TestRealIRCClientTalksToTheAgent_D13(t *testing.T) {
	s, server := newSite(t), startIRC(t)
	s.writePlugin("dice", `export default (api) => api.registerTool({
		name: "roll", description: "d", parameters: {type: "object"}, execute: () => ({content: [{type: "text", text: "rolled a four"}]}),
	})`)
	add := []string{"channels", "add", "irc", "host=127.0.0.1", "port=" + server.port, "tls=false", "nick=chela", "channels=#lab,lab"}
	g := s.serve()
	mentions(t, s.fail(append(add, "password=wrong-word")...), "does not accept the credentials")
	s.run(append(add, "password=irc-secret-word")...)
	g.awaitAccount("connected").want(`{bot: "chela", error: "~^lab: No such channel"}`)

	ann := server.join("ann")
	ann.write("", "/j chela hello")
	s.run("channels", "approve", pairingCode.FindStringSubmatch(strings.TrimSpace(ann.await("chela", "channels approve")))[1])
	ann.write("chela", "call roll {}")
	ann.await("chela", "<chela> Result: rolled a four")
	ann.write("chela", `call exec {"command": "id"}`)
	ann.await("chela", "for the owner alone")

	ann.write("", "/j #lab")
	ann.await("#lab", "has joined")
	ann.write("#lab", "small talk")
	ann.await("#lab", "small talk")
	ann.write("#lab", "chela: !stop")
	mentions(t, ann.await("#lab", "<chela> Nothing is running."), "!Echo")
	s.run("channels", "send", "irc", "#lab", strings.Repeat("é", 300)+"\rQUIT :\x01gone")
	equal(t, "the letters of a long line", strings.Count(ann.await("#lab", "gone"), "é"), 300)
	mentions(t, s.fail("channels", "send", "irc", "nobody", "hi"), "No such nick")

	// Someone else takes her nick, and gets neither her rights nor her messages.
	ann.write("", "/n ann_away")
	ann.await("", "ann_away")
	eve := server.join("eve")
	eve.write("", "/n ann")
	eve.await("", `"ann"`)
	eve.write("", "/j chela call roll {}")
	eve.await("chela", "does not know you")
	mentions(t, s.fail("channels", "send", "irc", "ann!~ann@127.0.0.1", "private"), "is not on the server")

	server.kill()
	g.awaitAccount("connecting")
	server.start()
	g.awaitAccount("connected")
}

func TestIRCsOwnFormsAreAskedForAndShown(t *testing.T) {
	s, server := newSite(t), startIRC(t)
	s.configure(`tools: {ask: ["list"]}`)
	s.write("state/sops/ship.yaml", "steps: [{id: check, approval: Ship it}]")
	g := s.serve()
	add := []string{"channels", "add", "irc", "tls=false", "nick=chela", "password=irc-secret-word"}
	mentions(t, s.fail(append(add, "host=127.0.0.1:"+server.port)...), "give the port apart")
	added := s.json(append(add, "host=127.0.0.1", "port="+server.port, "allowFrom=bob", "ownerIds=ann!~ann@127.0.0.1")...)
	added.want(`{error: '~^"bob" matches nobody: .*nick!user@host'}`)
	g.awaitAccount("connected").want(`{error: '~^"bob" matches nobody'}`)

	ann := server.join("ann")
	ann.write("", "/j chela call list {}")
	_, answer, _ := strings.Cut(ann.await("chela", "or !deny"), "Answer ")
	ann.write("chela", strings.Join(strings.Fields(answer)[:2], " "))
	ann.await("chela", "Approved the call to list")
	s.run("sop", "run", "ship")
	ann.await("chela", "Answer with !approve")
}
