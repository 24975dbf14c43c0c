//go:build !linux

// Package netns puts a development tool where strangers' code has no network but loopback.
package netns

import (
	"context"
	"errors"
)

var errNoNamespaces = errors.New("plugins run only in a network namespace, which needs Linux")

// Rerun needs Linux.
func Rerun(context.Context, []string) error { return errNoNamespaces }

// RequireOnlyLoopback needs Linux.
func RequireOnlyLoopback() error { return errNoNamespaces }
