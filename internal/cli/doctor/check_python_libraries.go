package doctor

import "github.com/cudaenv/cudaenv/internal/project"

func (e *exam) frameworkLibraries(framework project.Framework) Finding { return Finding{} }
