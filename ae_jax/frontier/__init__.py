"""`frontier`: return to a promising, little-explored situation by playing, then explore."""
