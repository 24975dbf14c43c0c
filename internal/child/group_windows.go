package child

import "os/exec"

// CancelAsGroup changes nothing here: the end of a command's context ends its first process alone.
func CancelAsGroup(*exec.Cmd) {}
