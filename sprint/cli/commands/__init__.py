"""Thin modules, each with a command or a few of one subject, and imported only when called."""
