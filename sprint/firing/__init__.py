"""A firing, from the claim to its settlement. Start reading at `road.py`."""
