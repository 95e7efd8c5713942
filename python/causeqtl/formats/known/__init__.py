"""Formats that are known by their own signature, each with one small reader."""
