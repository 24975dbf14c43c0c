package engine

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"time"

	"modernc.org/quickjs"

	"github.com/chela-gateway/chela/internal/rpc"
)

// nativePrefix starts the global name of each native, until the guest takes them in hand.
const nativePrefix = "__native_"

// started is the origin of the guest's clock.
var started = time.Now()

// registerNatives gives the guest the functions that guest/native.ts declares.
func (e *engine) registerNatives() error {
	natives := map[string]quickjs.HostFunc{
		"send":     send,
		"takeLine": e.takeLine,
		"keepLine": e.keepLine,
		"setAlarm": e.setAlarm,
		"exit":     exit,
		"now":      now,

		"bundleIsScript": e.bundleIsScript,

		"system":   system,
		"hostname": hostname,
		"release":  release,
		"heapSize": e.heapSize,

		"parseUrl":   parseURL,
		"setUrlPart": setURLPart,

		"encodeUtf8":     encodeUTF8,
		"encodeLatin1":   encodeLatin1,
		"parseMultipart": parseMultipart,

		"randomBytes": randomBytes,
		"digest":      digest,
		"hmac":        signHMAC,

		"registerIntl": e.registerIntl,
		"collate":      collate,
	}
	for name, native := range natives {
		if err := e.vm.RegisterHostFunc(nativePrefix+name, bounded(name, native)); err != nil {
			return err
		}
	}
	// Only RegisterFunc hands over a function or a buffer as it is.
	return errors.Join(
		e.vm.RegisterFunc(nativePrefix+"watchRejections", e.rejections.watch, false),
		e.vm.RegisterFunc(nativePrefix+"runScript", e.runScript, false),
		e.vm.RegisterFunc(nativePrefix+"runBundle", e.runBundle, false),
		e.vm.RegisterFunc(nativePrefix+"takeLineInto", e.takeLineInto, false),
		e.vm.RegisterFunc(nativePrefix+"decodeText", decodeText, false),
	)
}

// maxInput bounds the text that a native takes, and so what it allocates in Go, where the heap's limit does not count.
const maxInput = 96 << 20

// smallerInputs has the natives that need many times the size of their input, and the one that the gateway bounds.
var smallerInputs = map[string]int{"collate": 1 << 20, "parseUrl": 16 << 20, "setUrlPart": 16 << 20, "send": rpc.MaxMessage - 1}

func bounded(name string, native quickjs.HostFunc) quickjs.HostFunc {
	limit := cmp.Or(smallerInputs[name], maxInput)
	return func(args []any) (any, error) {
		size := 0
		for index := range args {
			size += len(arg[string](args, index))
		}
		if size > limit {
			return nil, fmt.Errorf("%d bytes are too many for the engine's %s, which takes %d", size, name, limit)
		}
		return native(args)
	}
}

func send(args []any) (any, error) {
	_, err := os.Stdout.WriteString(arg[string](args, 0) + "\n")
	return nil, err
}

func (e *engine) setAlarm(args []any) (any, error) {
	e.alarm.Reset(time.Duration(numberArg(args, 0) * float64(time.Millisecond)))
	return nil, nil
}

func now([]any) (any, error) {
	return float64(time.Since(started)) / float64(time.Millisecond), nil
}

func exit(args []any) (any, error) {
	_, _ = os.Stderr.WriteString(arg[string](args, 1))
	os.Exit(int(numberArg(args, 0)))
	return nil, nil
}

// arg gives the zero value for an argument that is missing or of another type.
func arg[T any](args []any, index int) (value T) {
	if index < len(args) {
		value, _ = args[index].(T)
	}
	return value
}

// numberArg reads a number, which QuickJS holds as either an int or a float.
func numberArg(args []any, index int) float64 {
	return float64(arg[int](args, index)) + arg[float64](args, index)
}

// bytesArg reads the base64 in which bytes cross from JavaScript.
func bytesArg(args []any, index int) ([]byte, error) {
	return base64.StdEncoding.DecodeString(arg[string](args, index))
}

// spanOf reads a view that crosses as its buffer, offset and length. One that is out of bounds is empty.
func spanOf(buffer quickjs.Value, offset, length int) []byte {
	memory := memoryOf(buffer)
	if offset < 0 || length < 0 || length > len(memory)-offset {
		return nil
	}
	return memory[offset : offset+length : offset+length]
}

func bytesResult(data []byte) (any, error) {
	return base64.StdEncoding.EncodeToString(data), nil
}
