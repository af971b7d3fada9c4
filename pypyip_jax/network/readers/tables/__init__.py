"""Readers of tables: edge lists, adjacency lists and matrices."""
