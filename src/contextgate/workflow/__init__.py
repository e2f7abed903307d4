"""Gathers the inputs for a packet or a review, and logs the outcome."""
