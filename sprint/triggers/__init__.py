"""When to fire: `run`, a scheduler's tick or `serve`, and keeping the scheduler up to date."""
