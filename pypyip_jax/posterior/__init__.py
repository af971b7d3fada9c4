"""Estimates and diagnostics."""
