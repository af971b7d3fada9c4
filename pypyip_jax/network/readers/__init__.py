"""From what a user gives to a `Network`: bytes, then a format, then a table or a graph."""
