"""Files and data frames, read and checked: one reader a format."""
