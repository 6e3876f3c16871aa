"""These modules turn a designer's chart into a picture, and find its regions and its bars."""
