"""Finding, reading and editing `skills.yaml`."""
