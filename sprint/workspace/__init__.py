"""The folder in which a firing works, and the environment of its commands."""
