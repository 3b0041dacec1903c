//go:build nodlopen || !(windows || (linux && (amd64 || arm64)))

package dl

// Open loads nothing.
func Open(string) (Handle, error) { return 0, ErrUnsupported }

// OpenUnseen loads nothing.
func OpenUnseen(string) (Handle, error) { return 0, ErrUnsupported }

// Preview finds no file.
func Preview(string) string { return "" }

// BuildID finds no library.
func BuildID(string) []byte { return nil }

// DisableImport changes nothing.
func DisableImport(string, string) bool { return false }

// Objects lists nothing.
func Objects() []Object { return nil }

// Symbol finds nothing.
func (Handle) Symbol(string) (uintptr, error) { return 0, ErrUnsupported }

// File has no file to return.
func (Handle) File() (string, error) { return "", ErrUnsupported }

// Close has nothing to close.
func (Handle) Close() error { return ErrUnsupported }
