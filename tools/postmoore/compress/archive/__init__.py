"""Writes a plan out as ordinary NetCDF-4, HDF5 or Zarr."""
