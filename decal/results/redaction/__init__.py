"""Redaction: copies of photos, PDFs and video in which the marks are hidden."""
