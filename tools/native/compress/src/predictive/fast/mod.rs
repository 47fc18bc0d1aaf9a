//! The fast level. It predicts as the strong one does, but in long runs that heed no row's end, and its entropy coder
//! has fixed tables, which also spares a small chunk the cost of sending any.

pub mod entropy;
pub mod pass;
mod tables;
