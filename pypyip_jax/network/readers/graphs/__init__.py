"""Readers of graph formats, one in each module. They share `graph`, which also reads networkx and igraph."""
