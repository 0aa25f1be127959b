"""Continuous video of a policy at work: its arm travels, hides things, carries them, and sometimes fails."""
