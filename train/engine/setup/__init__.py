"""Gets a run ready for its first step: as a new one, or from its checkpoint."""
