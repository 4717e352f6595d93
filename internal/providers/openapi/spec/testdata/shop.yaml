openapi: 3.1.0
info: {title: Shop, version: 1.10}
servers:
  - url: https://{region}.shop.test/{base}/
    variables: {region: {default: eu}, base: {default: v2}}
paths:
  x-note: not a path
  /shelves/{shelf}/items/{item}:
    parameters:
      - {name: item, in: path, schema: {type: integer}}
      - {name: view, in: query, description: of the path, schema: {type: string}}
    get:
      operationId: getItem
      summary: Reads one.
      deprecated: true
      parameters:
        - {name: X-Trace, in: header, schema: {type: string}}
        - {name: Accept, in: header, schema: {type: string}}
        - {name: view, in: query, required: true, schema: {enum: [full]}}
        - {name: tag, in: query, schema: {type: array, items: {type: string}}}
        - {name: ids, in: query, explode: false, schema: {type: array, items: {type: integer}}}
        - {name: filter, in: query, style: deepObject, schema: {type: object}}
      responses:
        200: {$ref: '#/components/responses/Item'}
        404: {$ref: '#/nowhere'}
    patch:
      requestBody: {$ref: '#/components/requestBodies/Change'}
      responses:
        204: {description: done}
        default: {content: {application/json: {schema: {type: string}}}}
  /shelves/{shelf}/items:
    post:
      requestBody: {content: {application/xml: {}, application/json: {schema: {$ref: '#/components/schemas/Item'}}}}
      responses:
        200: {content: {application/json: {schema: {type: string}}}}
        201: {$ref: '#/paths/~1shelves~1%7Bshelf%7D~1items~1{item}/get/responses/200'}
components:
  securitySchemes:
    key: {type: apiKey, in: query, name: k}
    login: {type: http, scheme: Basic}
    token: {type: http, scheme: bearer}
    machine: {type: oauth2, flows: {clientCredentials: {tokenUrl: /token}}}
    certificate: {type: mutualTLS}
  responses:
    Item: {content: {application/json; charset=utf-8: {schema: {$ref: '#/components/schemas/Item'}}}}
  requestBodies:
    Change:
      content:
        application/json: {schema: {type: object}}
        application/merge-patch+json: {schema: {allOf: [{$ref: '#/components/schemas/Item'}], description: A change.}}
  schemas:
    Thing:
      properties:
        id: {type: integer, readOnly: true}
        price: {type: number, minimum: 0, maximum: 100}
      required: [id]
    Item:
      allOf:
        - $ref: '#/components/schemas/Thing'
        - properties:
            price: {exclusiveMinimum: 0, maximum: 500}
            parent: {$ref: '#/components/schemas/Item', readOnly: true}
            payment: {$ref: '#/components/schemas/Payment'}
          required: [price]
    Payment:
      oneOf: [{$ref: '#/components/schemas/Card'}, {$ref: '#/components/schemas/Cash'}]
      discriminator: {propertyName: by, mapping: {card: Card, cash: '#/components/schemas/Cash'}}
    Card:
      properties: {by: {type: string}, pin: {type: string, writeOnly: true}}
      required: [by, pin]
    Cash:
      properties: {by: {type: string}, change: {type: boolean}}
