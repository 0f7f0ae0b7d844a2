"""One module per figure, whose `draw_figure(summary)` returns it."""
