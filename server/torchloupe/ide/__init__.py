"""Editor features: offsets and plain data in and out, and no knowledge of any protocol."""
