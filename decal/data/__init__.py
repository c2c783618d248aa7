"""Labelled data sets: the one type that holds them, their formats, and conversion."""
