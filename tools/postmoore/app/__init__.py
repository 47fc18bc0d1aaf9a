"""Record an MPI application once, and predict its run time on any fabric."""
