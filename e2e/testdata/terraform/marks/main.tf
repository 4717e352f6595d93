terraform {
  required_providers {
    local  = { source = "registry.terraform.io/hashicorp/local" }
    random = { source = "registry.terraform.io/hashicorp/random" }
  }
}

variable "release" { default = "1" }

resource "random_pet" "steady" {}

resource "terraform_data" "note" { input = "hello" }

# The second release fails after its file is made, which taints that and leaves the first deposed.
resource "local_file" "page" {
  filename = "page-${var.release}"
  content  = "release ${var.release}"
  lifecycle {
    create_before_destroy = true
  }
  provisioner "local-exec" {
    command = "test ${var.release} = 1"
  }
}
