package rpc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
)

const (
	maxStreams = 256
	maxPiece   = 64 << 10
)

var errNoStream = errors.New("there is no such stream, or it is closed")

// Streams lends readers and writers to the other end, by number. The zero value is ready to use.
type Streams struct {
	mu   sync.Mutex
	last int
	open map[int]*stream
}

type stream struct {
	reader io.Reader
	// release, if set, runs when the stream is closed.
	release func()
	reading sync.Mutex

	writing sync.Mutex
	writer  io.Writer
}

// A piece is a part of a stream, as text or as bytes.
type piece struct {
	Stream int    `json:"stream,omitempty"`
	Text   string `json:"text,omitempty"`
	Data   []byte `json:"data,omitempty"`
	End    bool   `json:"end,omitempty"`
}

// LendReader returns a number for r, or zero if r is nil. Closing the stream calls release, if that is set.
func (s *Streams) LendReader(r io.Reader, release func()) int {
	if r == nil {
		return 0
	}
	return s.add(&stream{reader: r, release: release})
}

// LendWriter returns a number for w, or zero if w is nil.
func (s *Streams) LendWriter(w io.Writer) int {
	if w == nil {
		return 0
	}
	return s.add(&stream{writer: w})
}

func (s *Streams) add(lent *stream) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == nil {
		s.open = map[int]*stream{}
	}
	s.last++
	s.open[s.last] = lent
	return s.last
}

// CheckRoom fails if the other end has left so many streams open that it should get no more.
func (s *Streams) CheckRoom() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.open) >= maxStreams {
		return fmt.Errorf("%d streams are open, such as the bodies of responses; close them", maxStreams)
	}
	return nil
}

// Close takes streams back. Once it returns, nothing more is written to them.
func (s *Streams) Close(ids ...int) {
	for _, id := range ids {
		s.mu.Lock()
		lent := s.open[id]
		delete(s.open, id)
		s.mu.Unlock()
		if lent != nil {
			lent.close()
		}
	}
}

// CloseAll takes back every stream.
func (s *Streams) CloseAll() {
	s.mu.Lock()
	open := s.open
	s.open = nil
	s.mu.Unlock()
	for _, lent := range open {
		lent.close()
	}
}

func (s *stream) close() {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.writer = nil; s.release != nil {
		s.release()
	}
}

func (s *Streams) find(id int) *stream {
	s.mu.Lock()
	defer s.mu.Unlock()
	if lent := s.open[id]; lent != nil {
		return lent
	}
	return &stream{}
}

// Handlers serve the other end's use of the streams.
func (s *Streams) Handlers() map[string]Handler {
	return map[string]Handler{
		"stream.read":  Typed(func(_ context.Context, p piece) (piece, error) { return s.find(p.Stream).read() }),
		"stream.write": Typed(func(_ context.Context, p piece) (any, error) { return nil, s.find(p.Stream).write(p) }),
		"stream.close": Typed(func(_ context.Context, p piece) (any, error) { s.Close(p.Stream); return nil, nil }),
	}
}

func (s *stream) read() (piece, error) {
	if s.reader == nil {
		return piece{}, errNoStream
	}
	s.reading.Lock()
	defer s.reading.Unlock()
	data := make([]byte, maxPiece)
	n, err := s.reader.Read(data)
	if n == 0 && err != nil && !errors.Is(err, io.EOF) {
		return piece{}, err
	}
	return piece{Data: data[:n], End: errors.Is(err, io.EOF)}, nil
}

func (s *stream) write(p piece) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.writer == nil {
		return errNoStream
	}
	_, err := s.writer.Write(append([]byte(p.Text), p.Data...))
	return err
}

// A Borrowed is a stream that the other end lent.
type Borrowed struct {
	ctx  context.Context
	peer *Peer
	id   int
	// rest has arrived, and has not been read yet.
	rest piece
}

// Borrow gives the stream with this number, for as long as ctx lasts. Zero gives one that is empty and takes anything.
func (p *Peer) Borrow(ctx context.Context, id int) *Borrowed {
	return &Borrowed{ctx: ctx, peer: p, id: id, rest: piece{End: id == 0}}
}

func (b *Borrowed) Read(data []byte) (int, error) {
	for len(b.rest.Data) == 0 {
		if b.rest.End {
			return 0, io.EOF
		}
		var next piece
		if err := b.peer.Call(b.ctx, "stream.read", piece{Stream: b.id}, &next); err != nil {
			return 0, err
		}
		b.rest = piece{Data: append([]byte(next.Text), next.Data...), End: next.End}
	}
	n := copy(data, b.rest.Data)
	b.rest.Data = b.rest.Data[n:]
	return n, nil
}

// Write returns once the other end has taken the data, so that a slow reader slows the writer.
func (b *Borrowed) Write(data []byte) (int, error) {
	if b.id == 0 {
		return len(data), nil
	}
	if err := b.peer.Call(b.ctx, "stream.write", piece{Stream: b.id, Data: data}, nil); err != nil {
		return 0, err
	}
	return len(data), nil
}

// Close gives the stream back.
func (b *Borrowed) Close() error { return b.peer.Notify("stream.close", piece{Stream: b.id}) }
