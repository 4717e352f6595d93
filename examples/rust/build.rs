use std::{env, path::Path, process::Command};

fn main() {
    println!("cargo:rerun-if-changed=Pulumi.yaml");
    println!("cargo:rerun-if-changed=corbel.lock");
    for package in ["tls", "random"] {
        let status = Command::new(env::var_os("CORBEL_EXECUTABLE").unwrap_or("corbel".into()))
            .args(["package", "gen-sdk", package, "--language", "rust", "--out"])
            .arg(Path::new(&env::var_os("OUT_DIR").unwrap()).join(package))
            .status();
        assert!(status.expect("cannot run corbel").success());
    }
}
