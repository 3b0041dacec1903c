#!/bin/sh
# Times launches, steps of many kernels and pinned copies in Go, and in CuPy if python3 has it, each beside C. Needs a GPU and nvcc.
# Usage: run.sh [PROGRAM]   PROGRAM is this directory's Go program, built elsewhere, for a machine without Go.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if [ $# -gt 0 ]; then cp "$1" "$work/launch"; else CGO_ENABLED=0 go build -C "$here" -o "$work/launch" .; fi
nvcc -O2 -shared -Xcompiler -fPIC -cudart none -o "$work/peer.so" "$here/peers/launch.c" -lcuda

"$work/launch" -peer "$work/peer.so"
"$work/launch" -peer "$work/peer.so" -own-context
if python3 -c 'import cupy' 2>/dev/null; then
	python3 "$here/peers/launch.py" "$work/peer.so" "$here/peers/kernels.ptx"
fi
