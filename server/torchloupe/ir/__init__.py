"""The graph that readers and the recorder make, and that every feature works on."""
