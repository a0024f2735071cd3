"""Plain functions on NumPy arrays: colour, resizing, degradations and metrics."""
