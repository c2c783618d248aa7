"""Loads a model, and runs its network on one tile of pixels."""
