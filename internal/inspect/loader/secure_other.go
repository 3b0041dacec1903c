//go:build !linux

package loader

func changesUser(string) bool { return false }
