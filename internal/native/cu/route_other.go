//go:build !(linux && amd64) || nodlopen || purego

package cu

const hasAssembly = false

func (*call) run() bool { return false }
