description: Create the new database beside the old one.
steps:
  - config: {key: stage, value: both}
  - update:
