"""What the specification says and what a run found. Nothing here calls OpenCL or pytest."""
