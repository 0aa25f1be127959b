"""Speed, as ratios within one run. The PyTorch baseline is in `cefito_core.bench.exact`."""
