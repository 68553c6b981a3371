"""Wright-Fisher simulation, and tuning by it."""
