"""A drawn scene with a lamp, a door and a bolt that holds the door, and a hand that rests anywhere."""

import csv

import numpy as np
from PIL import Image, ImageDraw

# A state is (lamp on, door open, bolt shut).
_EFFECTS = {
    "switch lamp on": (0, True),
    "switch lamp off": (0, False),
    "open door": (1, True),
    "close door": (1, False),
    "shut bolt": (2, True),
    "draw bolt": (2, False),
}
ACTIONS = tuple(sorted(_EFFECTS))
STATES = tuple((a, b, c) for a in (False, True) for b in (False, True) for c in (False, True))


def apply(state, action):
    """The state after `action`, or None where it cannot run or changes nothing."""
    part, value = _EFFECTS[action]
    if state[part] == value or (part == 1 and state[2]):
        return None
    return (*state[:part], value, *state[part + 1 :])


def reaches(state, actions, goal):
    for action in actions:
        state = state and apply(state, action)
    return state == goal


def picture(state, seed=0):
    """A 64 x 64 RGB frame; the seed places the hand."""
    image = Image.new("RGB", (64, 64), (70, 80, 100))
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 48, 63, 63), (170, 150, 120))
    draw.ellipse((5, 5, 23, 23), (255, 230, 60) if state[0] else (25, 25, 25))
    draw.rectangle((38, 6, 58, 46), (10, 10, 10) if state[1] else (200, 90, 40))
    draw.rectangle((6, 30, 30, 42), (230, 30, 40) if state[2] else (40, 210, 90))
    x = int(np.random.default_rng(seed).integers(4, 52))
    draw.rectangle((x, 52, x + 7, 60), (240, 240, 240))
    return np.array(image)


def play(rng, steps=6):
    """The states and actions of one random episode that never returns to a state."""
    states, actions = [STATES[rng.integers(8)]], []
    for _ in range(steps):
        choices = [action for action in ACTIONS if apply(states[-1], action) not in (None, *states)]
        if choices:
            actions.append(choices[rng.integers(len(choices))])
            states.append(apply(states[-1], actions[-1]))
    return states, actions


def write_dataset(folder, episodes=40, seed=0):
    """Pictures and their steps.csv. Returns `folder`."""
    rng, rows = np.random.default_rng(seed), [("episode", "action", "before", "after")]
    (folder / "frames").mkdir(parents=True)
    for number in range(episodes):
        states, actions = play(rng)
        names = [f"frames/{number}_{index}.png" for index in range(len(states))]
        for name, state in zip(names, states, strict=True):
            Image.fromarray(picture(state, rng.integers(2**31))).save(folder / name)
        rows += [(f"toy-{number}", action, *names[i : i + 2]) for i, action in enumerate(actions)]
    return _write_rows(folder, rows)


def features(state, rng):
    """Twelve noisy values that depend on the state."""
    mixing = np.random.default_rng(0).normal(size=(4, 12))
    return (np.array([*state, 1.0]) @ mixing + 0.05 * rng.normal(size=12)).astype(np.float32)


def write_features(folder, episodes=40, seed=0):
    """The same play as feature files. Returns `folder`."""
    rng, rows = np.random.default_rng(seed), [("episode", "action", "recording", "start", "end")]
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(episodes):
        states, actions = play(rng)
        np.save(folder / f"{number}.npy", [features(state, rng) for state in states])
        rows += [(f"toy-{number}", action, f"{number}.npy", i, i + 1) for i, action in enumerate(actions)]
    return _write_rows(folder, rows)


def _write_rows(folder, rows):
    with (folder / "steps.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return folder
