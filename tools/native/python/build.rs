//! Compiles the meter and the C library, which the module carries as bytes. Cargo cannot yet make it depend on either.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

const SOURCES: &str = "../meter/src";

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("Cargo sets {name}"))
}

fn main() {
    meter();
    c_library();
}

fn c_library() {
    println!("cargo::rerun-if-changed=../c/src\ncargo::rerun-if-changed=../compress/src");
    let (out, target) = (Path::new(&variable("OUT_DIR")).join("libpostmoore.so"), variable("TARGET"));
    // Only Clippy and `cargo test` use another profile, and neither runs the module.
    if variable("PROFILE") != "release" {
        return fs::write(out, []).expect("Cargo's folder can be written");
    }
    // The running build holds the lock of its own folder.
    let folder = out.ancestors().find(|folder| folder.ends_with("release")).unwrap_or(&out).with_file_name("c-library");
    let status = Command::new(variable("CARGO"))
        .args(["build", "--quiet", "--release", "--manifest-path=../c/Cargo.toml", "--target", &target, "--target-dir"])
        .arg(&folder)
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .status();
    assert!(status.is_ok_and(|status| status.success()), "the C library does not compile");
    fs::copy(folder.join(target).join("release/libpostmoore.so"), out).expect("it was just built");
}

fn meter() {
    println!("cargo::rerun-if-changed={SOURCES}");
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
