"""Measurements that the docs quote. Each module that has a `main` is a command."""
