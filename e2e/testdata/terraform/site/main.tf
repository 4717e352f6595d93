terraform {
  required_providers {
    aws    = { source = "registry.terraform.io/hashicorp/aws" }
    local  = { source = "registry.terraform.io/hashicorp/local" }
    random = { source = "registry.terraform.io/hashicorp/random" }
  }
}

provider "aws" {
  region = "us-east-1"
  default_tags {
    tags = { team = "platform" }
  }
}

provider "aws" {
  alias  = "west"
  region = "us-west-2"
}

variable "token" {
  default   = "canary-of-the-adoption"
  sensitive = true
}

data "aws_caller_identity" "me" {}

resource "random_pet" "site" {}

resource "random_password" "db" {
  length  = 20
  special = false
}

resource "local_file" "script" {
  filename        = "out/run.sh"
  file_permission = "0700"
  content         = "#!/bin/sh\necho $${HOME} $$ ${random_pet.site.id}\n"
}

resource "local_file" "token" {
  filename = "out/token"
  content  = "token=${var.token}"
}

resource "random_id" "labelled" {
  byte_length = 8
  keepers     = { "fn::join" = "$${not.a.reference}" }
}

module "host" {
  source   = "./modules/host"
  for_each = toset(["web", "db.internal"])
  name     = each.key
}

resource "aws_vpc" "main" {
  cidr_block           = "10.0.0.0/16"
  enable_dns_hostnames = true
  tags                 = { Name = "main" }
}

resource "aws_subnet" "zone" {
  count             = 2
  vpc_id            = aws_vpc.main.id
  cidr_block        = "10.0.${count.index}.0/24"
  availability_zone = ["us-east-1a", "us-east-1b"][count.index]
}

resource "aws_internet_gateway" "exit" {
  vpc_id = aws_vpc.main.id
}

resource "aws_route_table" "public" {
  vpc_id = aws_vpc.main.id
}

resource "aws_route" "out" {
  route_table_id         = aws_route_table.public.id
  gateway_id             = aws_internet_gateway.exit.id
  destination_cidr_block = "0.0.0.0/0"
}

resource "aws_security_group" "main" {
  name_prefix = "web-"
  vpc_id      = aws_vpc.main.id
  ingress {
    from_port   = 443
    to_port     = 443
    protocol    = "tcp"
    cidr_blocks = ["0.0.0.0/0"]
  }
  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_ssm_parameter" "password" {
  provider = aws.west
  name     = "/site/password"
  type     = "SecureString"
  value    = random_password.db.result
}

resource "aws_sns_topic" "alerts" {
  provider = aws.west
  name     = "alerts"
}

output "vpc" { value = aws_vpc.main.id }
output "account" { value = data.aws_caller_identity.me.account_id }
output "password" {
  value     = random_password.db.result
  sensitive = true
}
