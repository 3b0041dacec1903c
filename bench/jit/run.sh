#!/bin/sh
# Times a JIT's first and later starts and a linked kernel, and then its launches and steps, beside C and CuPy. Needs a GPU and nvcc.
# Usage: run.sh [JIT LAUNCH]   They are the Go programs of bench/jit and bench/launch, for a machine without Go.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if [ $# -gt 0 ]; then cp "$1" "$work/jit" && shift; else CGO_ENABLED=0 go build -C "$here" -o "$work/jit" .; fi
nvcc -O2 -cudart none -o "$work/floor" "$here/peers/floor.c" -lcuda

"$work/jit" -peers "$here/peers" -floor "$work/floor"
"$here/../launch/run.sh" "$@"
