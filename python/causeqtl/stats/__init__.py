"""Statistics on plain arrays. Nothing here knows a name, a study or a sentence."""
