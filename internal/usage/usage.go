// Package usage counts calls, measures time, and reads from Linux what a process and its descendants use.
package usage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// A lineage has each process's children. A process is its folder in /proc.
type lineage map[string][]string

func folderOf(pid int) string { return fmt.Sprint("/proc/", pid) }

func readLineage() lineage {
	children := lineage{}
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		stat, _ := os.ReadFile(path)
		// The state and the parent follow the program's name, which may hold anything.
		if fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); len(fields) > 1 && fields[0] != "Z" {
			children["/proc/"+fields[1]] = append(children["/proc/"+fields[1]], filepath.Dir(path))
		}
	}
	return children
}

// lineageBelow reads only a process's descendants, where the kernel lists them, so a busy machine does not slow it.
func lineageBelow(root string) lineage {
	children := lineage{}
	for waiting := []string{root}; len(waiting) > 0; waiting = waiting[1:] {
		lists, _ := filepath.Glob(waiting[0] + "/task/*/children")
		if lists == nil && waiting[0] == root {
			return readLineage()
		}
		for _, list := range lists {
			pids, _ := os.ReadFile(list)
			for pid := range strings.FieldsSeq(string(pids)) {
				children[waiting[0]] = append(children[waiting[0]], "/proc/"+pid)
			}
		}
		waiting = append(waiting, children[waiting[0]]...)
	}
	return children
}

// tree is a process and all its descendants.
func (l lineage) tree(root string) []string {
	tree := []string{root}
	for i := 0; i < len(tree); i++ {
		tree = append(tree, l[tree[i]]...)
	}
	return tree
}

// sumOver adds up the number that follows label in each process's files. A descendant that has just ended adds nothing.
func sumOver(tree []string, files, label string) (sum float64, err error) {
	for i, process := range tree {
		paths, _ := filepath.Glob(filepath.Join(process, files))
		if len(paths) == 0 && i == 0 {
			return 0, fmt.Errorf("cannot find %s/%s, which Linux provides", process, files)
		}
		for _, path := range paths {
			data, readErr := os.ReadFile(path)
			if !errors.Is(readErr, fs.ErrNotExist) && !errors.Is(readErr, syscall.ESRCH) {
				err = errors.Join(err, readErr)
			}
			var number float64
			_, rest, _ := strings.Cut(string(data), label)
			_, _ = fmt.Sscan(rest, &number)
			sum += number
		}
	}
	return sum, err
}

func memoryOf(tree []string) (float64, error) {
	kibibytes, err := sumOver(tree, "smaps_rollup", "\nPss:")
	return kibibytes / 1024, err
}

// Memory is the PSS in MiB, in which a page that the processes share counts once.
func Memory(pid int) (float64, error) { return memoryOf(readLineage().tree(folderOf(pid))) }

// MemoryByLabel is the [Memory] of a process's helpers, by their last argument.
func MemoryByLabel(pid int) map[string]float64 {
	memory, children := map[string]float64{}, lineageBelow(folderOf(pid))
	for _, child := range children[folderOf(pid)] {
		line, _ := os.ReadFile(child + "/cmdline")
		args := strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")
		used, _ := memoryOf(children.tree(child)) // What can be read is better than nothing.
		memory[args[len(args)-1]] += used
	}
	return memory
}

// Holdings are what a process holds at one moment. Descriptors are its own; the rest count its descendants too.
type Holdings struct {
	Processes, Descriptors int
	MemoryMiB              float64
}

// Snapshot reads a process's holdings.
func Snapshot(pid int) (Holdings, error) {
	tree := readLineage().tree(folderOf(pid))
	descriptors, err := os.ReadDir(tree[0] + "/fd")
	memory, _ := memoryOf(tree)
	return Holdings{len(tree), len(descriptors), memory}, err
}

// CPUDuring is the milliseconds of CPU used during work. A child that ends meanwhile is missed.
func CPUDuring(pid int, work func() error) (float64, error) {
	// The scheduler counts nanoseconds, where /proc/PID/stat has only hundredths of a second.
	used := func() (float64, error) { return sumOver(readLineage().tree(folderOf(pid)), "task/*/schedstat", "") }
	before, err := used()
	if err != nil {
		return 0, err
	}
	if err := work(); err != nil {
		return 0, err
	}
	after, err := used()
	return (after - before) / 1e6, err
}
