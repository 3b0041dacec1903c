package testenv

import "github.com/cudaenv/cudaenv/internal/install/origin"

// withoutSite is the linker option that empties origin.Site in a program that a test builds. The function init below
// empties it in the test program itself.
const withoutSite = "-X=github.com/cudaenv/cudaenv/internal/install/origin.Site="

// No test may download from NVIDIA's site, even if it forgets to name a mirror.
func init() { origin.Site = "" }
