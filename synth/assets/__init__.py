"""Artwork: reading it, cutting it out, and making it from fonts or from nothing."""
