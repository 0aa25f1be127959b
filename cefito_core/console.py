"""Progress and messages go to standard error, so standard output can be one JSON object."""

from rich.console import Console

# Without markup, a user's "[red]" in a file or action name stays text.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
