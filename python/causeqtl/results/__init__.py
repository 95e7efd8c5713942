"""What every analysis returns, and the folder that it is saved in."""
