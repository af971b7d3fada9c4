"""Attributes of vertices, from a table or a graph's own. They describe communities, and are no evidence for them."""
