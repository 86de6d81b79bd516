"""Random legal command sequences: making, running and shrinking them. Knows nothing of pytest."""
