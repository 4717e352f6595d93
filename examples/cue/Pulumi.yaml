name: cue-password
description: A password, described in CUE.
runtime:
  name: yaml
  options:
    compiler: cue export
