"""The scorer's revision. It has a module of its own so that reading it imports nothing else."""

REVISION = 3
"""Raise this when a change moves any score, so that stored maps are scored again."""
