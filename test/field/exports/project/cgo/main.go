package main

// #cgo !flags LDFLAGS: -lcudart
// #include "../report.h"
import "C"

func main() { C.report(C.CString("/libcudart.so")) }
