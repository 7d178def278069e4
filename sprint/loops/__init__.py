"""Loops, watchers and monitors: the triggers of firings other than backlog items."""
