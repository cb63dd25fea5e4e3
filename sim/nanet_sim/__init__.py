"""Traffic generation, reference models and the simulated card."""
