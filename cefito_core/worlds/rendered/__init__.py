"""Cells that MuJoCo renders. Their rules need no simulator, and their pictures one of their own."""
