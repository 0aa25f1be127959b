"""Recordings in, episodes and windows out."""
