"""Bundles, search and the `Planner`, on NumPy and ONNX Runtime alone."""
