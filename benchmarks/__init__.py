"""Speed and memory, measured beside a peer. Run `python -m benchmarks [name…]`."""
