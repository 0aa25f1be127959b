#!/bin/bash
# What `scripts/demo` costs a newcomer: each commit in turn, from a fresh clone with empty caches.
#
#     benchmarks/demo_time.sh COMMIT...
set -euo pipefail
root=$(dirname "$0")/..
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CEFITO_CACHE="$work/cache/cefito" HF_HOME="$work/cache/huggingface" PIP_CACHE_DIR="$work/cache/pip"

for commit in "${@:?Name the commits to compare, such as: 2e32e13 HEAD}"; do
    git clone -q --no-checkout "$root" "$work/clone"
    git -C "$work/clone" checkout -q --detach "$(git -C "$root" rev-parse "$commit")"
    TIMEFORMAT="$commit: %0R s, of CPU %0U s user and %0S s system"
    time env -C "$work/clone" scripts/demo >"$work/log" 2>&1 || { tail "$work/log"; exit 1; }
    echo "$commit: $(du -sm "$work" | cut -f1) MB with its caches, $(wc -l <"$work/log") lines"
    rm -rf "$work/clone" "$work/cache"
done
