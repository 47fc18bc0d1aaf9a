"""The program that each MPI rank runs. Only its modules import mpi4py."""
