#!/bin/sh
# Runs the Go benchmark and its peers in turn, ROUNDS times, and prints the median and the range of each measure.
# Needs a GPU and nvcc. CuPy takes part if python3 has it.
# Usage: run.sh [PROGRAM]   PROGRAM is this directory's Go program, built elsewhere, for a machine without Go.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if [ $# -gt 0 ]; then cp "$1" "$work/go"; else CGO_ENABLED=0 go build -C "$here" -o "$work/go" .; fi
nvcc -O2 -cudart none -o "$work/c" "$here/peers/launch.c" -lcuda

measure() {
	name=$1
	shift
	"$@" >"$work/one"
	sed "s/^/$name /" "$work/one" >>"$work/all"
}
cupy=true
python3 -c 'import cupy' 2>/dev/null || cupy=false
for _ in $(seq "${ROUNDS:-7}"); do
	measure C "$work/c" "$here/peers/kernels.ptx"
	measure Go "$work/go"
	if $cupy; then measure CuPy python3 "$here/peers/launch.py" "$here/peers/kernels.ptx"; fi
done

nvidia-smi --query-gpu=name,driver_version --format=csv,noheader || true
LC_ALL=C sort -k2,2 -k1,1 -k3,3g "$work/all" | LC_ALL=C awk '
	function report() {
		median = (values[int((n + 1) / 2)] + values[int(n / 2) + 1]) / 2
		if (who == "C") base[what] = median
		printf "%-24s %-5s %9.2f  (%.2f to %.2f)", what, who, median, values[1], values[n]
		if (who != "C" && what in base) printf "  %.3f of C", median / base[what]
		print ""
		n = 0
	}
	n && ($1 != who || $2 != what) { report() }
	{ who = $1; what = $2; values[++n] = $3 }
	END { report() }'
