"""Plumbing that every stage shares: errors, messages, files, random streams and workers."""
