package testenv

import "github.com/cudaenv/cudaenv/internal/install/origin"

// withoutSite is the linker's option that does for a program which a test builds what init does for the test itself.
const withoutSite = "-X=github.com/cudaenv/cudaenv/internal/install/origin.Site="

// No test may download from NVIDIA's site, even if it forgets to name a mirror.
func init() { origin.Site = "" }
