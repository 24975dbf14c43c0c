// Package engine is the child process that runs one JavaScript plugin on QuickJS.
//
// It reads the compiled guest and the plugin's bundle from stdin, and then
// carries JSON-RPC lines between the gateway and the guest. The JavaScript has
// no other way out: its natives compute, but do no I/O.
package engine

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"modernc.org/quickjs"

	"github.com/chela-gateway/chela/internal/footprint"
)

// BundleName is the bundle's module name, and so its name in stack traces.
const BundleName = "chela:plugin"

// ScriptBanner starts a bundle that is a plain script, and not a module.
const ScriptBanner = "// chela:script"

// Boot writes what a new engine process first reads.
func Boot(stdin io.Writer, guest, bundle []byte) error {
	_, err := stdin.Write(appendFrames(nil, guest, bundle))
	return err
}

func readFrame(in io.Reader) ([]byte, error) {
	var size uint64
	if err := binary.Read(in, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	frame := make([]byte, size)
	_, err := io.ReadFull(in, frame)
	return frame, err
}

// engine is the VM and its event loop. One goroutine owns it.
type engine struct {
	vm         *quickjs.VM
	guest      []byte
	bundle     []byte
	alarm      *time.Timer
	rejections *rejections
	allocator  allocator
	lines      chan string
	// kept has the lines that came during a synchronous call. They are older than all in lines.
	kept []string
}

// Main runs the process until the gateway closes its stdin.
func Main() error {
	in := pollableStdin()
	guest, err := readFrame(in)
	if err != nil {
		return err
	}
	bundle, err := readFrame(in)
	if err != nil {
		return err
	}
	e, err := start(guest, bundle)
	if err != nil {
		return describe(err)
	}
	// The buffer lets the reader see the gateway go while a script hogs the loop.
	e.lines = make(chan string, 1024)
	go readLines(bufio.NewReaderSize(in, 64<<10), e.lines)
	footprint.SettleSoon()
	return describe(e.loop())
}

func start(guest, bundle []byte) (*engine, error) {
	vm, err := quickjs.NewVM()
	if err != nil {
		return nil, err
	}
	vm.SetModuleLoader(func(_ *quickjs.VM, name string) (string, error) {
		if name != BundleName {
			return "", fmt.Errorf("cannot import %q: only imports with a literal name are bundled", name)
		}
		// QuickJS takes the error of a module with no await for an unhandled rejection as well.
		return string(bundle) + "\nawait 0", nil
	}, nil)

	e := &engine{vm: vm, guest: guest, bundle: bundle, alarm: time.NewTimer(0), rejections: &rejections{}, allocator: limitHeap(vm)}
	if err := e.registerNatives(); err != nil {
		return nil, err
	}
	result, err := runScript(vm, guest, MainScript)
	if err == nil {
		result.Free()
	}
	return e, err
}

func readLines(in *bufio.Reader, lines chan<- string) {
	for {
		line, err := in.ReadString('\n')
		if err != nil {
			os.Exit(0)
		}
		lines <- line
	}
}

// loop gives the guest one message or one timer at a time, and runs the promise jobs in between.
func (e *engine) loop() error {
	onLine, err := e.vm.EvalValue("__chela.onLine", quickjs.EvalGlobal)
	if err != nil {
		return err
	}
	onAlarm, err := e.vm.EvalValue("__chela.onAlarm", quickjs.EvalGlobal)
	if err != nil {
		return err
	}
	for err == nil {
		if line, isLine := e.next(); isLine {
			_, err = onLine.Call(quickjs.UndefinedValue, line)
		} else {
			_, err = onAlarm.Call(quickjs.UndefinedValue)
		}
		if err == nil {
			err = e.runJobs()
		}
	}
	return err
}

// describe adds the stack to an uncaught exception.
func describe(err error) error {
	if thrown, ok := errors.AsType[*quickjs.Error](err); ok {
		return fmt.Errorf("uncaught %w\n%s", err, thrown.Stack)
	}
	return err
}
