"""From a picture to a belief about the cell, on NumPy and ONNX Runtime. It knows no skills."""
