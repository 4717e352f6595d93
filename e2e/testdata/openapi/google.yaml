kind: discovery#restDescription
discoveryVersion: v1
name: queues
version: v1
title: Queues API
rootUrl: https://queues.invalid/
servicePath: ""
baseUrl: https://queues.invalid/
schemas:
  Queue:
    id: Queue
    type: object
    properties:
      name: {type: string, description: Identifier. The queue's full name.}
      tier: {type: string, description: Immutable. The class of service.}
      depth: {type: integer, format: int32}
      description: {type: string}
      labels: {type: object, additionalProperties: {type: string}}
      updateTime: {type: string, readOnly: true, description: Output only. When it last changed.}
  Operation:
    id: Operation
    type: object
    properties:
      name: {type: string}
      done: {type: boolean}
      error: {type: object, additionalProperties: {type: any}}
      response: {type: object, additionalProperties: {type: any}}
resources:
  projects:
    resources:
      operations:
        methods:
          get:
            id: queues.projects.operations.get
            httpMethod: GET
            path: v1/{+name}
            flatPath: v1/projects/{projectsId}/operations/{operationsId}
            parameters: {name: {type: string, location: path, required: true, pattern: "^projects/[^/]+/operations/[^/]+$"}}
            response: {$ref: Operation}
      queues:
        methods:
          create:
            id: queues.projects.queues.create
            httpMethod: POST
            path: v1/{+parent}/queues
            flatPath: v1/projects/{projectsId}/queues
            parameters:
              parent: {type: string, location: path, required: true, pattern: "^projects/[^/]+$"}
              queueId: {type: string, location: query, description: Required. The last part of the queue's name.}
            request: {$ref: Queue}
            response: {$ref: Operation}
          get:
            id: queues.projects.queues.get
            httpMethod: GET
            path: v1/{+name}
            flatPath: v1/projects/{projectsId}/queues/{queuesId}
            parameters: {name: &name {type: string, location: path, required: true, pattern: "^projects/[^/]+/queues/[^/]+$"}}
            response: {$ref: Queue}
          patch:
            id: queues.projects.queues.patch
            httpMethod: PATCH
            path: v1/{+name}
            flatPath: v1/projects/{projectsId}/queues/{queuesId}
            parameters: {name: *name, updateMask: {type: string, format: google-fieldmask, location: query}}
            request: {$ref: Queue}
            response: {$ref: Operation}
          delete:
            id: queues.projects.queues.delete
            httpMethod: DELETE
            path: v1/{+name}
            flatPath: v1/projects/{projectsId}/queues/{queuesId}
            parameters: {name: *name}
            response: {$ref: Operation}
