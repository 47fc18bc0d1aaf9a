//! Compiles the meter, a program that the module carries as bytes. Cargo cannot yet make a library depend on one.

use std::env;
use std::process::Command;

const SOURCES: &str = "../meter/src";

fn main() {
    println!("cargo::rerun-if-changed={SOURCES}");
    let variable = |name: &str| env::var(name).unwrap_or_else(|_| panic!("Cargo sets {name}"));
    let compiles = |linking: &str| {
        Command::new(variable("RUSTC"))
            .args([&format!("{SOURCES}/main.rs"), "--edition=2024", "--target", &variable("TARGET")])
            .args(["-Copt-level=s", "-Cpanic=abort", "-Cstrip=symbols", linking])
            .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
            .args(["-o", &format!("{}/meter", variable("OUT_DIR"))])
            .status()
            .is_ok_and(|status| status.success())
    };
    // Linked statically, it runs in any image. Some systems lack the static C library.
    if !compiles("-Ctarget-feature=+crt-static") {
        println!("cargo::warning=no static C library: `postmoore command` will need images with this glibc or later");
        assert!(compiles("-Ctarget-feature=-crt-static"), "the meter does not compile");
    }
}
