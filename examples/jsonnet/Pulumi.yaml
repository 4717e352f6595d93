name: jsonnet-password
description: A password, described in Jsonnet.
runtime:
  name: yaml
  options:
    compiler: jsonnet index.jsonnet
