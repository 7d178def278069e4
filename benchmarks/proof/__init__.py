"""How well the gate tells a cheat from an honest change."""
