"""Example worlds. Only the demo, the benchmarks and the tests import them."""
