"""What is done with a finished scan: loci through time, polygenic tests and comparisons."""
