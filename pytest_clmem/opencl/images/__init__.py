"""Images, and what they should contain."""
