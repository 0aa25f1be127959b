"""Recipes `paper` and `robot`: one vector for each picture, and a predictor over sequences."""
