"""What users see: progress, summaries and result files."""
