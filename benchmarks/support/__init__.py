"""What the benchmarks share: their inputs, the real server, and the table of results."""
