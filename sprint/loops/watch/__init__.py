"""Watchers: conditions that cost nothing while they are false, and fire once."""
