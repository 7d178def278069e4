"""Parse and edit Markdown backlogs. This package uses no git, files or processes."""
