#!/bin/sh
# Times a launch through compute beside the same launch through driver, and through OpenCL in C, on each device.
# Needs Go, gcc and OpenCL's headers and loader (Debian: ocl-icd-opencl-dev).
#
#   bench/compute/run.sh        Build and run.
#   bench/compute/run.sh DIR    Only build, into DIR. Run it with: DIR/bench-compute DIR/libpeer.so
set -eu
here=$(cd "$(dirname "$0")" && pwd)
if [ $# -eq 0 ]; then
	out=$(mktemp -d)
	trap 'rm -rf "$out"' EXIT
else
	mkdir -p "$1"
	out=$(cd "$1" && pwd)
fi
gcc -O2 -shared -fPIC -o "$out/libpeer.so" "$here/peer/launch.c" -lOpenCL
CGO_ENABLED=0 go build -C "$here" -o "$out/bench-compute" .
[ $# -gt 0 ] || "$out/bench-compute" "$out/libpeer.so"
