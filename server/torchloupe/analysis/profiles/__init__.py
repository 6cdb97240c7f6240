"""What a profile adds up to, and how it lies over a graph."""
