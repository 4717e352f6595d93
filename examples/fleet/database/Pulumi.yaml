name: fleet-database
runtime: yaml
description: A host in the network's domain, and its password.

resources:
  network:
    type: pulumi:pulumi:StackReference
    properties:
      name: organization/fleet-network/${pulumi.stack}
  password:
    type: random:RandomPassword
    properties:
      length: 24
      special: false

outputs:
  host: db.${network.outputs.domain}
  password: ${password.result}
