"""Files and data frames, read and checked. Only `Study` and the drivers' side tables come here."""
