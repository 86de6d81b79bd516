"""Everything that talks to a driver. Nothing here knows pytest."""
