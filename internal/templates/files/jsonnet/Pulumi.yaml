runtime:
  name: yaml
  options:
    compiler: jsonnet index.jsonnet
