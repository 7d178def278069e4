"""The lifecycle of one firing and its steps. Start with `lifecycle.py`."""
