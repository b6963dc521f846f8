"""Elimination across the commands of a text game, by the words that they share."""
