"""Read PyTorch and XLA graph dumps, and draw autograd graphs. Subpackages are internal."""

__version__ = "0.1.0"
