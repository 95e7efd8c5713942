"""The safeguards, each of which looks for one hazard in a cohort."""
