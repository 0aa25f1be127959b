"""Steps and verdicts for recordings that nobody labelled.

`sources` finds the episodes, `watching` reads a few frames a second, and `motion` finds the arm's stops.
`evidence` weighs the readings, and `decoding` finds the skills that explain them. `steps` says when each ran,
`verdict` whether the goal holds, and `labeller` joins these.
"""
