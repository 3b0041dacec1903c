package ccall

import "sync"

// Table holds the functions of one library by name, so that a binding writes each name once, where it
// calls it. A hot path keeps the Func.
type Table struct {
	library Library
	funcs   sync.Map
}

// NewTable returns an empty table for library.
func NewTable(library Library) *Table { return &Table{library: library} }

// Func returns the same Func for each use of a name.
func (t *Table) Func(name string) *Func {
	entry, ok := t.funcs.Load(name)
	if !ok {
		entry, _ = t.funcs.LoadOrStore(name, Bind(t.library, name))
	}
	f, _ := entry.(*Func)
	return f
}
