"""Every sentence about a finding or a check."""
