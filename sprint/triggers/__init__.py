"""What starts firings (`run`, scheduled runs and `serve`), and keeping the scheduler in sync."""
