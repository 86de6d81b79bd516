"""A pytest plugin and conformance suite for how OpenCL drivers handle memory."""
