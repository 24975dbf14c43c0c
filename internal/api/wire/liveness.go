package wire

import (
	"context"
	"slices"
	"time"

	"github.com/coder/websocket"
)

// fragment bounds the frames of a long message, so that on a slow line pings get through between them.
const fragment = 32 << 10

// keepAlive hangs up on a peer that leaves a ping unanswered until the next is due.
func keepAlive(ws *websocket.Conn, interval time.Duration, done <-chan struct{}) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-done:
			return
		case <-ticker.C:
		}
		ctx, cancel := context.WithTimeout(context.Background(), interval)
		err := ws.Ping(ctx)
		if cancel(); err != nil {
			_ = ws.CloseNow()
			return
		}
	}
}

func writeMessage(ctx context.Context, ws *websocket.Conn, data []byte) error {
	if len(data) <= fragment {
		return ws.Write(ctx, websocket.MessageText, data)
	}
	message, err := ws.Writer(ctx, websocket.MessageText)
	if err != nil {
		return err
	}
	for part := range slices.Chunk(data, fragment) {
		if _, err := message.Write(part); err != nil {
			return err
		}
	}
	return message.Close()
}
