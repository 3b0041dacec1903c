package ldcache

// Parse is Read for a cache that is already in memory.
func Parse(data []byte, goarch, prefix string) ([]Entry, error) { return parse(data, goarch, prefix) }
