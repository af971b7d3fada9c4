"""What the readers of tables and of graphs share. Nothing here knows a file format."""
