"""How a firing's commands are started: directly, or inside one of the sandboxes."""
