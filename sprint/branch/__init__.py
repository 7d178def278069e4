"""Reading and moving the sprint's branch: trailers, backlog commits, merge queue and landings."""
