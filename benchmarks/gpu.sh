#!/usr/bin/env bash
# The GPU tests and benchmarks, on any CUDA machine:
#   benchmarks/gpu.sh [--no-install] [BUNDLE DATA]...
# With --no-install it uses the `python` on the path. It goes on after a failure, and ends with status 1.
set -uo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
if [[ ${1:-} == --no-install ]]; then
    shift
    export PYTHONPATH=$root${PYTHONPATH:+:$PYTHONPATH}
else
    "$root/scripts/install" test && source "$root/.venv/bin/activate" || exit
fi

failed=0
stage() {
    echo "== ${SECONDS} s: ${*:2}"
    timeout "$1" python "${@:2}" || { echo "== failed with status $?"; failed=1; }
}

nvidia-smi --query-gpu=name,driver_version --format=csv,noheader
# The tests skip without a GPU, which must not pass for a result.
python - <<'PYTHON' || exit
import sys
import onnxruntime, torch
from cefito_core.planning.cuda import cuda_problem, library_problem
print("torch", torch.__version__, "onnxruntime", onnxruntime.__version__)
sys.exit(cuda_problem() or library_problem() or (0 if torch.cuda.is_available() else "PyTorch finds no GPU."))
PYTHON

stage 300 -m pytest -q --tb=short --disable-warnings -p no:cacheprovider "$root/tests/planning/test_gpu.py"
stage 120 -m cefito_core bench --device cuda
stage 120 -m cefito_core bench --device cuda --fp16
while (($# >= 2)); do
    stage 120 -m cefito_core bench "$1" "$2" --device cuda --no-exact
    shift 2
done
echo "== ${SECONDS} s: done"
exit $failed
