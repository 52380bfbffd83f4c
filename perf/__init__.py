"""Speed and scale, measured beside peers. Run `python -m perf` from the checkout."""
