"""P-values against the genome's own background."""
