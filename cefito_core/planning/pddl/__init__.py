"""A facts bundle as PDDL."""
