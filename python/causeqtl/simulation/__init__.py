"""Studies with a known network, and how well a result recovers it."""
