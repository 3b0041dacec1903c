package ccall

// There is one method for each number of arguments that the bindings use. A single variadic method would allocate at each
// call, because the directive go:uintptrescapes makes the compiler put its slice of arguments on the heap.

// Call0 calls the function with no arguments.
func (f *Func) Call0() (uintptr, error) { return f.call() }

// Call1 calls the function with 1 argument.
//
//go:uintptrescapes
func (f *Func) Call1(a1 uintptr) (uintptr, error) {
	return f.call(a1)
}

// Call2 calls the function with 2 arguments.
//
//go:uintptrescapes
func (f *Func) Call2(a1, a2 uintptr) (uintptr, error) {
	return f.call(a1, a2)
}

// Call3 calls the function with 3 arguments.
//
//go:uintptrescapes
func (f *Func) Call3(a1, a2, a3 uintptr) (uintptr, error) {
	return f.call(a1, a2, a3)
}

// Call4 calls the function with 4 arguments.
//
//go:uintptrescapes
func (f *Func) Call4(a1, a2, a3, a4 uintptr) (uintptr, error) {
	return f.call(a1, a2, a3, a4)
}

// Call5 calls the function with 5 arguments.
//
//go:uintptrescapes
func (f *Func) Call5(a1, a2, a3, a4, a5 uintptr) (uintptr, error) {
	return f.call(a1, a2, a3, a4, a5)
}

// Call6 calls the function with 6 arguments.
//
//go:uintptrescapes
func (f *Func) Call6(a1, a2, a3, a4, a5, a6 uintptr) (uintptr, error) {
	return f.call(a1, a2, a3, a4, a5, a6)
}

// Call7 calls the function with 7 arguments.
//
//go:uintptrescapes
func (f *Func) Call7(a1, a2, a3, a4, a5, a6, a7 uintptr) (uintptr, error) {
	return f.call(a1, a2, a3, a4, a5, a6, a7)
}

// Call9 calls the function with 9 arguments.
//
//go:uintptrescapes
func (f *Func) Call9(a1, a2, a3, a4, a5, a6, a7, a8, a9 uintptr) (uintptr, error) {
	return f.call(a1, a2, a3, a4, a5, a6, a7, a8, a9)
}

// Call10 calls the function with 10 arguments.
//
//go:uintptrescapes
func (f *Func) Call10(a1, a2, a3, a4, a5, a6, a7, a8, a9, a10 uintptr) (uintptr, error) {
	return f.call(a1, a2, a3, a4, a5, a6, a7, a8, a9, a10)
}

// Call11 calls the function with 11 arguments.
//
//go:uintptrescapes
func (f *Func) Call11(a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11 uintptr) (uintptr, error) {
	return f.call(a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11)
}

// CallN calls the function with up to MaxArguments arguments. The caller must pin the Go memory that they point to.
func (f *Func) CallN(arguments []uintptr) (uintptr, error) { return f.call(arguments...) }
