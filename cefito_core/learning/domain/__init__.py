"""From recorded states to operators. It knows no pictures."""
