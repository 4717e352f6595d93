name: rust-password
description: A password, described in Rust.
runtime:
  name: yaml
  options:
    compiler: cargo run --quiet
