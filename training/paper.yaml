# The method as published by Afham et al. (2026), at full size. Choose the length with --steps.
text_encoder: open_clip:ViT-B-32-quickgelu/openai
features: pooled
latent_size: 0
views: 1
latent_noise: 0
latent_blend: 0

blocks: 4
heads: 6
width: 384
mlp_ratio: 4
state_size: 0
action_offsets: false
proposal: false

min_steps: 3
max_steps: 3

splice_share: 0
loss: triplet
negatives: 50
negative_kind: tasks
hard_share: 0.8
margin_min: 0.01
margin_max: 0.1
reconstruction_weight: 1

epochs: 200
learning_rate: 0.0005
schedule: constant
weight_decay: 0.001

energy_weight: 1
length_penalty: 0
max_tasks: 1
refuse_unfamiliar: false
min_confidence: 0
