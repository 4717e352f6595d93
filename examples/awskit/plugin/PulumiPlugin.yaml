runtime: go
packages:
  aws: terraform:hashicorp/aws
