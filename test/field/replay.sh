#!/usr/bin/env bash
# Runs on a staged machine: its snapshot must give the answers that the machine gives.
set -u
snapshot=$(mktemp)
trap 'rm -f "$snapshot"' EXIT
cuda-env snapshot >"$snapshot" || exit 1
answer() { cuda-env "$@" 2>&1; echo "status $?"; }
for command in 'info --json' 'list --json' 'explain --json' 'env --view=never' 'flags cgo cuda --view=never' 'which cudnn'; do
  read -ra words <<<"$command"
  diff <(answer "${words[@]}" "$@") <(answer "${words[@]}" --replay "$snapshot" "$@") || { echo "the replay of $command differs"; exit 1; }
done
