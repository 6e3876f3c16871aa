"""Triangle errors: how far off people read a bar, from where they look as they read it."""
