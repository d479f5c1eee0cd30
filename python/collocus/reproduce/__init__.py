"""Redrawing the figures and tables of the two sources."""
