"""Any input, as blocks of allele counts per generation."""
