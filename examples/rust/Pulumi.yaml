name: rust-certificate
description: A certificate and a password, described in Rust on generated types.
runtime:
  name: yaml
  options:
    compiler: cargo run --quiet
packages:
  tls: terraform:hashicorp/tls
