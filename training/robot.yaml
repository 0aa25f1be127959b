# The default recipe. Its values are the defaults listed in docs/training.md.
# For your own, copy this file and add the settings that differ.
seed: 0
