"""One module per study, whose `format_summary(summary)` returns Markdown."""
