"""Loops, wakeups, watchers and monitors: the triggers of firings that are no backlog item."""
