"""Labels that a user gives, matched to the vertices of a network."""
