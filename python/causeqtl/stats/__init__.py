"""The preparation and the statistics that analyses share."""
