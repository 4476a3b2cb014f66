"""The causal figures of a chest: apnea, heart rate, ventilation delay and pendelluft."""
