"""Shadows and reflections of the target: finding them, and taking them out."""
