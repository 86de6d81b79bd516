"""Timing transfers, and probing what the specification leaves to the driver."""
