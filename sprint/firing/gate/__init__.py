"""All that a change must pass before it lands. Start with `gate.py`."""
