name: fleet-app
runtime: yaml
description: A settings file, made from the outputs of both other stacks.

resources:
  network:
    type: pulumi:pulumi:StackReference
    properties:
      name: organization/fleet-network/${pulumi.stack}
  database:
    type: pulumi:pulumi:StackReference
    properties:
      name: organization/fleet-database/${pulumi.stack}
  settings:
    type: local:File
    properties:
      filename: out/app.env
      filePermission: "0600"
      content: |
        DATABASE_URL=postgres://app:${database.outputs.password}@${database.outputs.host}/app

outputs:
  url: https://www.${network.outputs.domain}
