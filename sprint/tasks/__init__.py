"""The kinds of work that a firing can do. Each implements `sprint.firing.task.Task`."""
