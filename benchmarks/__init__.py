"""Speed and memory, measured as ratios within one run. `nox -s bench` runs them."""
