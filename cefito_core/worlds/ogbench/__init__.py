"""OGBench's rendered worlds."""
