"""All that a change must pass before it lands. `lifecycle.py` calls the steps in order."""
