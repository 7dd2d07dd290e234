"""What every layer needs and that knows no signal: errors, summaries, progress, threads, spans and units."""
