# `paper` with the settings that the authors use for CrossTask.
base: paper
margin_min: 0.05
margin_max: 0.15
position_blend: 0.7
permutation_share: 0.08
triplet_average: violated
latent_noise: 0.3
weight_decay: 0.075
