"""Work through a Markdown backlog with a coding agent. The command line is the interface."""

__version__ = "0.1.0"
