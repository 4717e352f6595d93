terraform {
  required_providers {
    tls = { source = "registry.terraform.io/hashicorp/tls" }
  }
}

resource "tls_private_key" "this" {
  algorithm   = "ECDSA"
  ecdsa_curve = "P256"
}

output "pem" {
  value     = tls_private_key.this.private_key_pem
  sensitive = true
}
