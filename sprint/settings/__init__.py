"""The settings in `sprint.toml`, and how they are checked."""
