"""Change over time, as text, files, a report and a plot."""
