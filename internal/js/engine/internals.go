package engine

// This file alone reaches under the quickjs wrapper, for what the C API has and
// the wrapper does not expose. internals_test.go pins what it assumes.

import (
	"reflect"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
	"modernc.org/quickjs"
)

// rawValue has the layout of [quickjs.Value].
type rawValue struct {
	vm *quickjs.VM
	v  lib.TJSValue
}

// borrow wraps a C value without taking a reference to it.
func borrow(vm *quickjs.VM, v lib.TJSValue) quickjs.Value {
	return *(*quickjs.Value)(unsafe.Pointer(&rawValue{vm, v}))
}

// runtimeOf gives the VM's JSRuntime, and the thread state that calls on it take.
func runtimeOf(vm *quickjs.VM) (*libc.TLS, uintptr) {
	runtime := reflect.ValueOf(vm).Elem().FieldByName("runtime").Elem()
	return (*libc.TLS)(runtime.FieldByName("tls").UnsafePointer()), uintptr(runtime.FieldByName("cRuntime").Uint())
}

func contextOf(vm *quickjs.VM) uintptr {
	return uintptr(reflect.ValueOf(vm).Elem().FieldByName("cContext").Uint())
}

// evalNamed runs a global script whose stack frames have a name of their own. It gives what was thrown, or undefined.
func evalNamed(vm *quickjs.VM, name, source string) (thrown quickjs.Value, err error) {
	tls, _ := runtimeOf(vm)
	both, err := libc.CString(source + "\x00" + name)
	if err != nil {
		return quickjs.UndefinedValue, err
	}
	defer libc.Xfree(tls, both)
	result := borrow(vm, lib.XJS_Eval(tls, contextOf(vm), both, lib.Tsize_t(len(source)), both+uintptr(len(source))+1, quickjs.EvalGlobal))
	result.Free()
	if lib.XJS_HasException(tls, contextOf(vm)) == 0 {
		return quickjs.UndefinedValue, nil
	}
	return borrow(vm, lib.XJS_GetException(tls, contextOf(vm))), nil
}

// stripSource keeps source text out of what the VM compiles. Otherwise each
// function carries its own, with that of every function inside it.
func stripSource(vm *quickjs.VM) {
	tls, runtime := runtimeOf(vm)
	lib.XJS_SetStripInfo(tls, runtime, lib.MJS_STRIP_SOURCE)
}

// promiseID tells live promises apart.
type promiseID = lib.TJSValue

// rejectionTracker is JSHostPromiseRejectionTracker.
type rejectionTracker func(_ *libc.TLS, ctx uintptr, promise, reason lib.TJSValue, handled int32, opaque uintptr)

// trackRejections has the VM call track when a promise is rejected with no
// handler, and again if it gets one. track runs in the middle of the engine's
// work, so it may only Dup and Free values. The caller must keep the result
// reachable, as the VM holds only its address.
func trackRejections(vm *quickjs.VM, track func(id promiseID, promise, reason quickjs.Value, handled bool)) rejectionTracker {
	tracker := func(_ *libc.TLS, _ uintptr, promise, reason lib.TJSValue, handled int32, _ uintptr) {
		track(promise, borrow(vm, promise), borrow(vm, reason), handled != 0)
	}
	tls, runtime := runtimeOf(vm)
	// In translated C, a function pointer is the word that a Go func value holds.
	lib.XJS_SetHostPromiseRejectionTracker(tls, runtime, *(*uintptr)(unsafe.Pointer(&tracker)), 0)
	return tracker
}

// heap is the JSRuntime, for its account of memory.
type heap lib.TJSRuntime

func heapOf(vm *quickjs.VM) *heap {
	_, runtime := runtimeOf(vm)
	return (*heap)(unsafe.Add(nil, runtime))
}

func (h *heap) size() uintptr { return uintptr(h.Fmalloc_ctx.Fmalloc_state.Fmalloc_size) }

// threshold is the size at which cycles are next collected.
func (h *heap) threshold() uintptr { return uintptr(h.Fmalloc_gc_threshold) }

// allocator is the js_malloc of JSMallocFunctions.
type allocator func(_ *libc.TLS, state uintptr, size lib.Tsize_t) uintptr

// beforeGrowth has the VM call notice whenever it takes more memory from the system. notice may not
// run JavaScript. The caller must keep the result reachable, as the VM holds only its address.
func beforeGrowth(vm *quickjs.VM, notice func()) allocator {
	slot := &heapOf(vm).Fmalloc_ctx.Fmf.Fjs_malloc
	allocate := *(*allocator)(unsafe.Pointer(slot))
	noticing := allocator(func(tls *libc.TLS, state uintptr, size lib.Tsize_t) uintptr {
		notice()
		return allocate(tls, state, size)
	})
	*slot = *(*uintptr)(unsafe.Pointer(&noticing))
	return noticing
}

// memoryOf gives an ArrayBuffer's own memory, which is good until JavaScript next runs.
func memoryOf(buffer quickjs.Value) []byte {
	vm := buffer.VM()
	tls, _ := runtimeOf(vm)
	context := contextOf(vm)
	size := tls.Alloc(8)
	defer tls.Free(8)
	data := lib.XJS_GetArrayBuffer(tls, context, size, (*rawValue)(unsafe.Pointer(&buffer)).v)
	if data == 0 {
		thrown := borrow(vm, lib.XJS_GetException(tls, context))
		thrown.Free()
		return nil
	}
	return unsafe.Slice((*byte)(unsafe.Add(nil, data)), *(*lib.Tsize_t)(unsafe.Add(nil, size)))
}
