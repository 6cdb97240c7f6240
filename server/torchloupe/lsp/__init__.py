"""The language server: protocol types, scheduling and cancellation."""
