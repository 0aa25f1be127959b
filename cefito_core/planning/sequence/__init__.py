"""Search with the sequence model of recipes `paper` and `robot`."""
