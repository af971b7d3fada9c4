"""Judge fits by links that they have not seen."""
