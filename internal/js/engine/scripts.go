package engine

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"

	"modernc.org/quickjs"
)

// MainScript names the script of the guest that runs at start. It loads the
// others when they are needed, since reading bytecode is most of what a start costs.
const MainScript = "main"

// Compile turns the guest's scripts, by name, into the bytecode that [Boot] takes.
func Compile(sources map[string]string) (guest []byte, err error) {
	vm, err := quickjs.NewVM()
	if err != nil {
		return nil, err
	}
	defer vm.Close()
	stripSource(vm)
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		bytecode, err := vm.Compile(sources[name], quickjs.EvalGlobal)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		guest = appendFrames(guest, []byte(name), bytecode)
	}
	return guest, nil
}

// appendFrames puts each frame after its length.
func appendFrames(to []byte, frames ...[]byte) []byte {
	for _, frame := range frames {
		to = append(binary.BigEndian.AppendUint64(to, uint64(len(frame))), frame...)
	}
	return to
}

func cutFrame(frames []byte) (frame, rest []byte) {
	size, rest := binary.BigEndian.Uint64(frames), frames[8:]
	return rest[:size], rest[size:]
}

// runScript gives the value of one of the guest's scripts.
func runScript(vm *quickjs.VM, guest []byte, wanted string) (quickjs.Value, error) {
	for len(guest) > 0 {
		var name, bytecode []byte
		name, guest = cutFrame(guest)
		if bytecode, guest = cutFrame(guest); string(name) == wanted {
			return vm.EvalBytecodeValue(bytecode)
		}
	}
	return quickjs.UndefinedValue, errors.New("the guest has no script " + wanted)
}

func (e *engine) runScript(name string) (quickjs.Value, error) { return runScript(e.vm, e.guest, name) }

func (e *engine) bundleIsScript([]any) (any, error) {
	return bytes.HasPrefix(e.bundle, []byte(ScriptBanner)), nil
}

// runBundle runs a bundle that is a plain script, and gives what it threw, or undefined.
func (e *engine) runBundle() (quickjs.Value, error) {
	return evalNamed(e.vm, BundleName, string(e.bundle))
}
