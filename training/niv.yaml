# `paper` for NIV, with the loss averaged as in the authors' code. Not tuned on NIV's features.
base: paper
triplet_average: violated
