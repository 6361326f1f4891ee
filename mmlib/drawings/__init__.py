"""Figures: one look for all, charts, galleries and diagrams. Arrays in, a figure out."""
