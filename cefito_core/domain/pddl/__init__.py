"""A schema as PDDL."""
