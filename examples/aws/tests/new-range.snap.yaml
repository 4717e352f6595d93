# Written by `corbel test --update`.
version: 1
changes:
  subnet:
    operation: replace
    forcedBy:
      - cidrBlock
    deleteFirst: true
    inputs:
      cidrBlock:
        from: 10.20.9.0/24
        to: 10.20.1.0/24
resources:
  app:
    type: aws:IamRole
    inputs:
      assumeRolePolicy: '{"Statement":[{"Action":"sts:AssumeRole","Effect":"Allow","Principal":{"Service":"ec2.amazonaws.com"}}],"Version":"2012-10-17"}'
      name: app
  default aws provider:
    type: pulumi:providers:aws
    inputs:
      s3UsePathStyle: true
      skipCredentialsValidation: true
      skipRequestingAccountId: true
  network:
    type: aws:Vpc
    inputs:
      cidrBlock: 10.20.0.0/16
      tags:
        Owner: platform
  sessions:
    type: aws:DynamodbTable
    inputs:
      attributes:
        - name: token
          type: S
      billingMode: PAY_PER_REQUEST
      hashKey: token
      name: sessions
  subnet:
    type: aws:Subnet
    dependsOn:
      - network
    inputs:
      cidrBlock: 10.20.1.0/24
      vpcId: network-id-sim6e9f49
  uploads:
    type: aws:S3Bucket
    inputs:
      bucket: uploads-123456789012
  web:
    type: aws:SecurityGroup
    dependsOn:
      - network
    inputs:
      ingresses:
        - cidrBlocks:
            - 0.0.0.0/0
          fromPort: 443
          protocol: tcp
          toPort: 443
        - cidrBlocks:
            - 10.20.0.0/16
          fromPort: 22
          protocol: tcp
          toPort: 22
        - cidrBlocks:
            - 10.20.0.0/16
          fromPort: 5432
          protocol: tcp
          toPort: 5432
      name: web
      vpcId: network-id-sim6e9f49
outputs:
  bucket: uploads-123456789012
  subnetId: subnet-id-sima03892
  vpcId: network-id-sim6e9f49
