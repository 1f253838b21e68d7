//! Links cuebar at a fixed address on Linux. Otherwise each start, and so each hook of an agent, first
//! relocates some 40,000 pointers, which takes a fifth of a short command's time.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
