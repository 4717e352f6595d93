discoveryVersion: v1
title: Queues
version: v1
rootUrl: https://queues.test/
servicePath: ''
parameters: {alt: {location: query, type: string}}
resources:
  projects:
    resources:
      queues:
        methods:
          create:
            id: queues.projects.queues.create
            httpMethod: POST
            path: v1/{+parent}/queues
            flatPath: v1/projects/{projectsId}/queues
            parameters:
              parent: {location: path, required: true, type: string, pattern: '^projects/[^/]+$'}
              queueId: {location: query, type: string, description: Required. Its name.}
            request: {$ref: Queue}
            response: {$ref: Operation}
          list:
            httpMethod: GET
            path: v1/{+parent}/queues
            flatPath: v1/projects/{projectsId}/queues
            parameters:
              pageToken: {location: query, type: string}
              states: {location: query, type: string, repeated: true}
            response: {$ref: Page}
          get:
            httpMethod: GET
            path: v1/{+name}
            parameters: {name: {location: path, type: string}}
            response: {$ref: Queue}
  disks:
    methods:
      insert: {httpMethod: POST, path: 'p/{project}/zones/{zone}/disks', response: {$ref: ZoneOperation}}
      share: {httpMethod: POST, path: 'p/{project}/images', response: {$ref: ZoneOperation}}
      global: {httpMethod: GET, path: 'p/{project}/global/operations/{id}', response: {$ref: ZoneOperation}}
      zonal: {httpMethod: GET, path: 'p/{project}/zones/{zone}/operations/{id}', response: {$ref: ZoneOperation}}
      broken: {httpMethod: GET, path: broken, response: {$ref: Missing}}
schemas:
  Queue:
    type: object
    properties:
      name: {type: string, description: Required. Identifier. The name.}
      region: {type: string, description: Required. Immutable. Where it is.}
      created: {type: string, description: '[Output Only] When.'}
      key: {type: string, description: Optional. Input only. A key.}
      size: {type: string, format: int64, annotations: {required: [queues.queues.insert]}}
      note: {type: string, description: Required if it is immutable. Output only for some.}
      retries: {type: integer, default: '3', minimum: '1'}
      zones: {type: array, items: {type: string}, description: Unordered list. Zones.}
  Page:
    type: object
    properties:
      unreachable: {type: array, items: {type: string}}
      nextPageToken: {type: string}
      queues: {type: array, items: {$ref: Queue}}
  Operation:
    type: object
    properties: {name: {type: string}, done: {type: boolean}, error: {type: any}}
  ZoneOperation:
    type: object
    properties: {name: {type: string}, status: {type: string}, error: {type: any}}
