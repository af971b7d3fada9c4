"""Names and links: readers, and the matrix that the model sees."""
