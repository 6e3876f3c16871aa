"""`make bench`: our speed beside the peers', and beside its targets. See docs/speed.md."""
