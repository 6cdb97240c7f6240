"""What can be worked out from a graph, beyond what its dump prints."""
