terraform {
  required_providers {
    tls = { source = "registry.terraform.io/hashicorp/tls" }
  }
}

variable "name" {}

module "key" {
  source = "./key"
  count  = 1
}

resource "tls_self_signed_cert" "cert" {
  private_key_pem       = module.key[0].pem
  validity_period_hours = 8760
  allowed_uses          = ["server_auth"]
  subject {
    common_name = var.name
  }
}
