"""The C library, which is also the HDF5 filter: where it lies, and how h5py and netCDF4 get it."""
