#!/usr/bin/env bash
# Every GPU test and benchmark, on any CUDA machine, within ten minutes of the install:
#   benchmarks/gpu.sh [--no-install] [BUNDLE DATA]...
# With --no-install it uses the `python` on the path. Without a bundle it trains one on a drawn world, for
# which the image encoder must be downloadable or cached. It goes on after a failure, and ends with status 1.
# The targets on an H100: `replan` 3 ms, and `exact_t4` 10 ms.
set -uo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
if [[ ${1:-} == --no-install ]]; then
    shift
    export PYTHONPATH=$root${PYTHONPATH:+:$PYTHONPATH}
else
    "$root/scripts/install" test && source "$root/.venv/bin/activate" || exit
fi

SECONDS=0
budget=590
failed=0
# stage LIMIT ARGUMENTS...: `python ARGUMENTS`, for LIMIT seconds or what is left of the budget.
stage() {
    local left=$((budget - SECONDS))
    echo "== ${SECONDS} s: ${*:2}"
    ((left > 0)) && timeout --kill-after=5 $(($1 < left ? $1 : left)) python "${@:2}" && return
    echo "== failed, or out of time"
    failed=1
    return 1
}

nvidia-smi --query-gpu=name,driver_version --format=csv,noheader
# The tests skip without a GPU, which must not pass for a result.
stage 60 - <<'PYTHON' || exit
import sys
import onnxruntime, torch
from cefito_core.planning.cuda import cuda_problem, library_problem
print("torch", torch.__version__, "onnxruntime", onnxruntime.__version__)
sys.exit(cuda_problem() or library_problem() or (0 if torch.cuda.is_available() else "PyTorch finds no GPU."))
PYTHON

mapfile -t tests < <(grep -rl --include='test_*.py' 'mark\.gpu' "$root/tests")
stage 240 -m pytest -q -m gpu --tb=short --disable-warnings -p no:cacheprovider "${tests[@]}"
stage 60 -m cefito_core bench --device cuda
stage 60 -m cefito_core bench --device cuda --fp16
if (($# < 2)); then
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    stage 30 -m cefito_core.worlds record vials "$work/data" --jobs 30 &&
        stage 140 -m cefito_core train "$work/data" --out "$work/bundle" --recipe facts --device cuda &&
        set -- "$work/bundle" "$work/data"
fi
while (($# >= 2)); do
    stage 60 -m cefito_core bench "$1" "$2" --device cuda --no-exact
    shift 2
done
echo "== ${SECONDS} s: done"
exit $failed
