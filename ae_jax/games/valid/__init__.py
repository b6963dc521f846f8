"""The valid commands of a state of a user's own game. See docs/valid-actions.md."""
