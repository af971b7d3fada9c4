"""Estimates and diagnostics from the record of a fit. Nothing here runs a sampler."""
