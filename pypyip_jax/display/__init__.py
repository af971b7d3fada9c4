"""What users see: progress, summaries, plots, the report and exported files."""
