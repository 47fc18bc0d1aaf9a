fn main() {
    // Without a name of its own, a program would remember the library by the path that it was linked with.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libpostmoore.so");
}
