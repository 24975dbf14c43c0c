package rpc

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"sync"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

func gatewayAndGuest(t *testing.T, ofGateway, ofGuest map[string]Handler) (gateway, guest *Peer) {
	down, toGuest := io.Pipe()
	up, toGateway := io.Pipe()
	gateway, guest = NewPeer(toGuest, ofGateway), NewGuest(toGateway, ofGuest)
	var serving sync.WaitGroup
	for peer, in := range map[*Peer]*io.PipeReader{gateway: up, guest: down} {
		serving.Go(func() {
			if err := peer.Serve(in); err != nil {
				t.Error(err)
			}
			in.Close()
		})
	}
	t.Cleanup(func() { toGuest.Close(); toGateway.Close(); serving.Wait() })
	return gateway, guest
}

func TestBorrowedStreamsCarryAnyBytesUntilTheyAreClosed(t *testing.T) {
	var streams Streams
	_, guest := gatewayAndGuest(t, streams.Handlers(), nil)
	rapid.Check(t, func(t *rapid.T) {
		data := bytes.Repeat(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"), rapid.IntRange(1, 5000).Draw(t, "times"))
		var copied bytes.Buffer
		from, to := streams.LendReader(iotest.DataErrReader(bytes.NewReader(data)), nil), streams.LendWriter(&copied)
		if _, err := io.Copy(guest.Borrow(t.Context(), to), guest.Borrow(t.Context(), from)); err != nil || !bytes.Equal(copied.Bytes(), data) {
			t.Fatalf("%d of %d bytes arrived: %v", copied.Len(), len(data), err)
		}
		streams.Close(from, to)
		if _, err := guest.Borrow(t.Context(), to).Write([]byte("late")); err == nil {
			t.Fatal("a closed stream took a write")
		}
	})
}

func TestAGuestTakesMoreCallsThanItMayMake(t *testing.T) {
	const calls = 2 * maxServing
	var arrived, done sync.WaitGroup
	arrived.Add(calls)
	var guest *Peer
	gateway, guest := gatewayAndGuest(t,
		map[string]Handler{"back": func(context.Context, json.RawMessage) (any, error) { return nil, nil }},
		map[string]Handler{"work": func(ctx context.Context, _ json.RawMessage) (any, error) {
			arrived.Done()
			arrived.Wait()
			return nil, guest.Call(ctx, "back", nil, nil)
		}})
	for range calls {
		done.Go(func() {
			if err := gateway.Call(t.Context(), "work", nil, nil); err != nil {
				t.Error(err)
			}
		})
	}
	done.Wait()
}
