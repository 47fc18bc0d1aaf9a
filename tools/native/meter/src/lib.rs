//! Empty: python/build.rs depends on this library only to bring the meter's source into the sdist.
