//go:build !(linux && amd64) || nodlopen || purego

package cu

const hasQuickLaunch = false

// Quick leaves the launch to Complete.
func (*Launch) Quick() bool { return false }
