openapi: 3.0.3
info: {title: Workshop, version: "1"}
security: [{token: []}]
paths:
  /widgets:
    post:
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/NewWidget"}}}}
      responses: {"201": &widget {description: it, content: {application/json: {schema: {$ref: "#/components/schemas/Widget"}}}}}
  /widgets/{widgetId}:
    parameters: [{name: widgetId, in: path, required: true, schema: {type: string}}]
    get: {responses: {"200": *widget}}
    patch:
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/WidgetChange"}}}}
      responses: {"200": *widget}
    delete: &delete {responses: {"204": {description: gone}}}
  /shelves/{shelfName}:
    parameters: [&shelfName {name: shelfName, in: path, required: true, schema: {type: string}}]
    get: {responses: {"200": &shelf {description: it, content: &shelfBody {application/json: {schema: {$ref: "#/components/schemas/Shelf"}}}}}}
    put: {requestBody: {content: *shelfBody}, responses: {"200": *shelf}}
    delete: *delete
  /shelves/{shelfName}/boxes/{boxName}:
    parameters: [*shelfName, &boxName {name: boxName, in: path, required: true, schema: {type: string}}]
    get: {responses: {"200": &box {description: it, content: &boxBody {application/json: {schema: {$ref: "#/components/schemas/Box"}}}}}}
    put: {requestBody: {content: *boxBody}, responses: {"200": *box}}
    delete: *delete
  /shelves/{shelfName}/boxes/{boxName}/notes:
    parameters: [*shelfName, *boxName]
    post:
      requestBody: {content: &noteBody {application/json: {schema: {$ref: "#/components/schemas/Note"}}}}
      responses: {"201": &note {description: it, content: *noteBody}}
  /shelves/{shelfName}/boxes/{boxName}/notes/{noteId}:
    parameters: [*shelfName, *boxName, {name: noteId, in: path, required: true, schema: {type: string}}]
    get: {responses: {"200": *note}}
    delete: *delete
  /teams:
    post:
      requestBody: {content: {application/json: {schema: {type: object, required: [name], properties: {name: {type: string}}}}}}
      responses: {"201": &team {description: it, content: {application/json: {schema: {$ref: "#/components/schemas/Team"}}}}}
  /teams/{name}:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}]
    get: {responses: {"200": *team}}
    patch:
      requestBody: {content: {application/json: {schema: {type: object, properties: {name: {type: string}, archived: {type: boolean}}}}}}
      responses: {"200": *team}
    delete: *delete
components:
  securitySchemes: {token: {type: http, scheme: bearer}}
  schemas:
    WidgetChange:
      type: object
      properties:
        title: {type: string, pattern: "^[a-z]+$"}
        colour: {type: string}
        finish: {type: string, enum: [matt, gloss]}
        size: {type: integer, minimum: 1, maximum: 10}
        password: {type: string, format: password, writeOnly: true}
        tags: {type: array, uniqueItems: true, items: {type: string}}
        mount:
          oneOf:
            - {type: object, required: [wall], properties: {wall: {type: string}}}
            - {type: object, required: [floor], properties: {floor: {type: string}}}
    NewWidget:
      allOf:
        - $ref: "#/components/schemas/WidgetChange"
        - {type: object, required: [title], properties: {license: {type: string}}}
    Widget:
      allOf:
        - $ref: "#/components/schemas/WidgetChange"
        - {type: object, properties: {id: {type: string, readOnly: true}, revision: {type: integer, readOnly: true}}}
    Shelf:
      type: object
      properties: {label: {type: string}, keeper: {type: string}, revision: {type: integer, readOnly: true}}
    Box:
      type: object
      properties: {label: {type: string}, revision: {type: integer, readOnly: true}}
    Note:
      type: object
      properties: {id: {type: string, readOnly: true}, text: {type: string}}
    Team:
      type: object
      properties: {id: {type: string, readOnly: true}, name: {type: string}, archived: {type: boolean}}
