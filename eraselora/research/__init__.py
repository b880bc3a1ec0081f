"""Evaluation, the miniature and the speed benchmark."""
