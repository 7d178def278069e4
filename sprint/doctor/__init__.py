"""Checks of everything that a night's firings depend on. None of them calls a model."""
