"""MCMC for any posterior proportional to N(0, I) × likelihood, batched over chains or proposals."""
