package channel

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/chela-gateway/chela/internal/text"
	"github.com/chela-gateway/chela/internal/toolbox"
	"github.com/chela-gateway/chela/internal/workspace"
	"github.com/chela-gateway/chela/plugin"
)

const (
	// maxFileBytes is what Discord, the strictest, takes.
	maxFileBytes   = 10 << 20
	maxQuotedBytes = 64 << 10
	maxAttachments = 10
	fetchTimeout   = time.Minute
	// receivedFolder is in the workspace, and has the files that the owner sent.
	receivedFolder = "received"
)

var (
	errTooLarge = fmt.Errorf("it is over %d MiB", maxFileBytes>>20)
	unsafeName  = text.Pattern(`[^\pL\pN._-]+`)
)

// cappedBuffer hides the buffer's ReadFrom, by which a copy would get round Write.
type cappedBuffer struct{ data bytes.Buffer }

func (b *cappedBuffer) Write(data []byte) (int, error) {
	if b.data.Len()+len(data) > maxFileBytes {
		return 0, errTooLarge
	}
	return b.data.Write(data)
}

// contentOf is a message as the model gets it. A file that cannot be had becomes a note that says so.
func (h *Hub) contentOf(a arrival, account plugin.Account) (content plugin.Content) {
	if strings.TrimSpace(a.Message.Text) != "" {
		content = plugin.Text(a.Message.Text)
	}
	ctx, cancel := context.WithTimeout(h.lifetime, fetchTimeout)
	defer cancel()
	for i, attachment := range a.Message.Attachments {
		name := unsafeName().ReplaceAllString(text.Head(attachment.Name, maxName), "_")
		var fetched cappedBuffer
		err := errors.New("the channel cannot fetch files")
		if carrier, ok := account.(plugin.Carrier); i >= maxAttachments {
			err = fmt.Errorf("a message may have %d files", maxAttachments)
		} else if ok {
			err = carrier.Fetch(ctx, attachment, &fetched)
		}
		if err != nil {
			content = append(content, plugin.Text(fmt.Sprintf("[The file %s was left out: %v]", name, err))...)
			continue
		}
		if a.caller.Owner {
			content = append(content, h.keep(a, i, name, fetched.data.Bytes())...)
		}
		content = append(content, show(name, fetched.data.Bytes())...)
	}
	return content
}

// keep puts a file of the owner's where the agent's tools can work on it.
func (h *Hub) keep(a arrival, index int, name string, data []byte) plugin.Content {
	const idLength = 8
	place := path.Join(receivedFolder, fmt.Sprintf("%s%d-%s", a.ID[len(a.ID)-idLength:], index, name))
	root, err := workspace.Open(a.caller.Workspace)
	if err == nil {
		defer root.Close()
		err = workspace.Replace(root, place, bytes.NewReader(data))
	}
	if err != nil {
		return plugin.Text(fmt.Sprintf("[The file %s could not be saved: %v]", name, err))
	}
	return plugin.Text("[Saved in the workspace as " + place + "]")
}

func show(name string, data []byte) plugin.Content {
	image, err := workspace.ReadImage(name, bufio.NewReader(bytes.NewReader(data)))
	if err == nil {
		return image
	}
	if words, err := text.Decode(data); err == nil && isText(words) {
		return plugin.Text(fmt.Sprintf("[The file %s says:]\n%s", name, text.Shorten(string(words), maxQuotedBytes)))
	}
	return plugin.Text(fmt.Sprintf("[A file of %d bytes came, which is not text, and %v]", len(data), err))
}

func isText(data []byte) bool { return utf8.Valid(data) && !bytes.ContainsRune(data, 0) }

// attach adds to a reply what a command named: a file of the workspace, or else a link, which the gateway does not fetch.
func (h *Hub) attach(reply *letter, caller plugin.Caller, named string) {
	if !strings.HasPrefix(named, "https://") && !strings.HasPrefix(named, "http://") {
		file, err := h.readFile(h.lifetime, caller, strings.TrimPrefix(named, "file://"))
		if err == nil {
			_, err = h.carrierOf(h.lifetime, *reply)
		}
		if err == nil {
			reply.Files = append(reply.Files, file)
			return
		}
		h.Log.Warn("a command's file was not sent", "channel", reply.Channel, "error", err)
		named = "(A file was left out.)"
	}
	reply.Text = strings.TrimSpace(reply.Text + "\n" + named)
}

// readFile reads only what the caller could have read with the tool.
func (h *Hub) readFile(ctx context.Context, caller plugin.Caller, name string) (plugin.File, error) {
	if !slices.ContainsFunc(h.Host.Tools(ctx, caller), func(tool toolbox.Item) bool { return tool.Name == "read" }) {
		return plugin.File{}, errors.New("only a conversation that has the tool read may send files")
	}
	if inside, err := filepath.Rel(caller.Workspace, name); filepath.IsAbs(name) && err == nil {
		name = inside
	}
	root, err := workspace.Open(caller.Workspace)
	if err != nil {
		return plugin.File{}, err
	}
	defer root.Close()
	file, _, err := workspace.OpenRegular(root, name)
	if err != nil {
		return plugin.File{}, workspace.Explain(name, err)
	}
	defer file.Close()
	var read cappedBuffer
	if _, err := io.Copy(&read, file); err != nil {
		return plugin.File{}, fmt.Errorf("%s: %w", name, err)
	}
	data := read.data.Bytes()
	if len(data) == 0 {
		return plugin.File{}, fmt.Errorf("%s is empty", name)
	} else if isText(data) {
		data = []byte(h.Redactor.Text(string(data)))
	}
	return plugin.File{Name: filepath.Base(name), Data: data}, nil
}

func (h *Hub) carrierOf(ctx context.Context, l letter) (plugin.Carrier, error) {
	channel, _ := h.Host.Channel(ctx, l.Channel)
	if account, err := channel.Account(l.AccountID); err == nil {
		if carrier, ok := account.Account.(plugin.Carrier); ok {
			return carrier, nil
		}
	}
	return nil, fmt.Errorf("%s does not carry files", l.Channel)
}
