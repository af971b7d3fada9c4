"""Readers of graph objects and graph formats."""
