"""Frozen image and text encoders, with augmentation, cache and reduction."""
