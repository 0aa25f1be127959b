# The sequence model for a robot's own recordings. Its values are the defaults listed in docs/training.md.
# Every recipe without `base:` starts from this file.
model: sequence
