//go:build !windows

package cli

func enableEscapes(int) bool { return true }
