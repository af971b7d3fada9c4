"""Labels that a user gives, matched to the vertices of a network, starting at `matching.label_vertices`."""
