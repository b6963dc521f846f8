"""Statistics, plots and the page. Reads run folders only, and needs no JAX."""
