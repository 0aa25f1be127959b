"""The largest input that the readers take. Past these they refuse before doing the work."""

MAX_PIXELS = 80_000_000
MAX_PICTURE_BYTES = 512 * 2**20
MAX_TABLE_BYTES = 256 * 2**20
MAX_ROWS = 1_000_000
MAX_ACTIONS = 5_000
MAX_TASKS = 5_000
MAX_EPISODE_STEPS = 10_000
MAX_NAME_LENGTH = 300
MAX_FEATURE_VALUES = 262_144

# How long after a recording's last frame a time may lie and still mean that frame.
END_TOLERANCE_S = 1.0
# Typed and exported times are rounded, so a frame this much later than a time is still "at" it.
TIME_ROUNDING_S = 0.001
