"""What git log says of past firings, and what looks wrong in it."""
