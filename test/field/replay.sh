#!/usr/bin/env bash
# Runs on a staged machine: its snapshot must give the answers that the machine gives.
set -u
snapshot=$(mktemp)
trap 'rm -f "$snapshot"' EXIT
cuda-env snapshot >"$snapshot" || exit 1
answer() { cuda-env "$@" 2>&1; echo "status $?"; }
for command in info list explain; do
  diff <(answer "$command" --json "$@") <(answer "$command" --json --replay "$snapshot" "$@") || exit 1
done
