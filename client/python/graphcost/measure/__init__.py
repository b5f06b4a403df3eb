"""Times a short suite of ops and models with PyTorch, and writes rows for `graphcost calibrate`."""
