"""Statistics over images: intervals, paired tests and differences between domains."""
