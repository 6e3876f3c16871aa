"""The results database. Fixations and landmarks are never in it."""
