# `paper` for COIN, with the loss averaged as in the authors' code. Not tuned on COIN's features.
base: paper
triplet_average: violated
