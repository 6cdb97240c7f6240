"""Offsets and positions, decoding, and the wrapping around pasted dumps."""
