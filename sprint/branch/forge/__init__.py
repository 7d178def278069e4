"""Pull requests and issues: what sprint writes there, and what it does about the answers."""
