#!/usr/bin/env bash
# The GPU tests and benchmark, on any CUDA machine: benchmarks/gpu.sh [BUNDLE DATA]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
"$root/scripts/install" test
source "$root/.venv/bin/activate"
# The tests skip without a GPU, which must not pass for a result.
python -c 'import sys, torch; sys.exit(0 if torch.cuda.is_available() else "PyTorch finds no GPU.")'
(cd "$root" && python -m pytest -m gpu tests/planning/test_gpu.py)
cefito bench "$@" --device cuda
cefito bench "$@" --device cuda --fp16
