"""Text games on Jericho: stories, tasks, action sets, the signal and actors. No JAX here."""
