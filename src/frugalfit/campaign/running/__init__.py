"""Labelling unattended."""
