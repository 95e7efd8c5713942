"""Fast code is tested against these slow, obvious versions."""
