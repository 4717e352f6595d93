swagger: "2.0"
info: {title: DepotManagementClient, version: "2024-01-01"}
host: depots.invalid
schemes: [https]
consumes: [application/json]
produces: [application/json]
paths:
  /subscriptions/{subscriptionId}/resourceGroups/{resourceGroupName}/providers/Example.Depots/depots/{depotName}:
    parameters:
      - &subscription {$ref: "#/parameters/Subscription"}
      - &version {$ref: "#/parameters/Version"}
      - &group {name: resourceGroupName, in: path, required: true, type: string}
      - &depotName {name: depotName, in: path, required: true, type: string}
    get: {operationId: Depots_Get, responses: {"200": &depot {description: it, schema: {$ref: "#/definitions/Depot"}}}}
    put:
      operationId: Depots_CreateOrUpdate
      x-ms-long-running-operation: true
      parameters: [{name: body, in: body, required: true, schema: {$ref: "#/definitions/Depot"}}]
      responses: {"200": *depot, "201": *depot}
    delete: {operationId: Depots_Delete, x-ms-long-running-operation: true, responses: {"202": {description: begun}, "204": {description: gone}}}
  /subscriptions/{subscriptionId}/resourceGroups/{resourceGroupName}/providers/Example.Depots/depots/{depotName}/bays/{bayName}:
    parameters: [*subscription, *version, *group, *depotName, {name: bayName, in: path, required: true, type: string}]
    get: {operationId: Bays_Get, responses: {"200": &bay {description: it, schema: {$ref: "#/definitions/Bay"}}}}
    put:
      operationId: Bays_CreateOrUpdate
      x-ms-long-running-operation: true
      parameters: [{name: body, in: body, required: true, schema: {$ref: "#/definitions/Bay"}}]
      responses: {"200": *bay, "201": *bay}
    delete: {operationId: Bays_Delete, x-ms-long-running-operation: true, responses: {"202": {description: begun}, "204": {description: gone}}}
parameters:
  Subscription: {name: subscriptionId, in: path, required: true, type: string}
  Version: {name: api-version, in: query, required: true, type: string}
definitions:
  Resource:
    x-ms-azure-resource: true
    properties:
      id: {type: string, readOnly: true}
      name: {type: string, readOnly: true}
      etag: {type: string, readOnly: true}
  Depot:
    allOf: [{$ref: "#/definitions/Resource"}]
    required: [location]
    properties:
      location: {type: string, x-ms-mutability: [read, create]}
      tags: {type: object, additionalProperties: {type: string}}
      properties:
        x-ms-client-flatten: true
        properties:
          provisioningState: {type: string, readOnly: true}
          capacity: {type: integer}
          adminPassword: {type: string, x-ms-secret: true, x-ms-mutability: [create, update]}
  Bay:
    allOf: [{$ref: "#/definitions/Resource"}]
    properties:
      properties:
        x-ms-client-flatten: true
        properties: {provisioningState: {type: string, readOnly: true}, width: {type: integer}}
