"""This package writes and reads the one zip in which a team hands in a model."""
