//go:build !linux

package ldso

func changesUser(string) bool { return false }
