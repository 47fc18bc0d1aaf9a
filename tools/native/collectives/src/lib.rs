//! The timed loop of the MPI benchmarks. It links no MPI: its caller passes the addresses of the loaded one.

pub mod packing;
pub mod timing;
