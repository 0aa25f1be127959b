"""Worlds that Pillow draws in a few milliseconds, and that differ in kind."""
