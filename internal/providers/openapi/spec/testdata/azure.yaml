swagger: 2.0
info: {title: Vaults, version: 2024-01-01}
host: management.azure.com
schemes: [http, https]
securityDefinitions:
  machine: {type: oauth2, flow: application, tokenUrl: 'https://login.test/token'}
paths:
  /subscriptions/{subscriptionId}/vaults/{name}:
    put:
      parameters:
        - $ref: '#/parameters/Version'
        - $ref: '#/parameters/Name'
        - $ref: '#/parameters/Subscription'
        - {name: vault, in: body, schema: {$ref: '#/definitions/Vault'}}
      responses: {202: {description: accepted}}
      x-ms-long-running-operation: true
      x-ms-long-running-operation-options: {final-state-via: location, final-state-schema: '#/definitions/Vault'}
x-ms-paths:
  /{scope}/vaults?op=all:
    get:
      parameters:
        - {name: scope, in: path, type: string, x-ms-skip-url-encoding: true}
        - {name: only, in: query, type: array, items: {type: string}}
      responses: {200: {schema: {properties: {value: {type: array, items: {$ref: '#/definitions/Vault'}}}}}}
      x-ms-pageable: {nextLinkName: nextLink}
  /subscriptions/{subscriptionId}/vaults/{name}?purge:
    delete: {responses: {}}
parameters:
  Version: {name: api-version, in: query, required: true, type: string}
  Subscription: {name: subscriptionId, in: path, type: string}
  Name: {name: name, in: path, type: string, x-ms-parameter-location: method}
definitions:
  Vault:
    properties:
      location: {type: string, x-ms-mutability: [read, create]}
      state: {type: string, x-ms-mutability: [read]}
      seed: {type: string, x-ms-mutability: [create, update], x-ms-secret: true}
      locked: {type: boolean, x-ms-mutability: [read, update], x-nullable: true}
      tier: {type: string, enum: [Basic], x-ms-enum: {modelAsString: true}}
      properties: {$ref: '#/definitions/Store', type: object, x-ms-client-flatten: true}
  Store:
    discriminator: kind
    properties: {kind: {type: string}}
    required: [kind]
  Disk:
    x-ms-discriminator-value: disk
    allOf: [{$ref: '#/definitions/Store'}]
    properties: {size: {type: integer}}
    required: [size]
  FastDisk:
    allOf: [{$ref: '#/definitions/Disk'}]
    properties: {iops: {type: integer}}
