description: Drop the old database.
steps:
  - config: {key: stage, remove: true}
  - update: {mayDelete: [old]}
