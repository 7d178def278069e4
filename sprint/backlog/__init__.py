"""Markdown to items and back. Pure: no git, no files and no processes."""
