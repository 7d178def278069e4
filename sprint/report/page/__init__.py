"""The report as an HTML page: its parts, its charts and its templates."""
