"""Elimination among templates, which are too many to judge one by one. See docs/templates.md."""
