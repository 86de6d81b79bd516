"""The pytest side: collection, fixtures, isolation and terminal output."""
