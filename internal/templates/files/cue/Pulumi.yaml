runtime:
  name: yaml
  options:
    compiler: cue export main.cue
