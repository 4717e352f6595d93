name: quickstart
runtime: yaml
description: A pet name, a password and two files, with built-in providers only.

config:
  greeting: {type: string, default: Hello}

resources:
  pet:
    type: random:RandomPet
  password:
    type: random:RandomPassword
    properties:
      length: 24
  note:
    type: local:File
    forEach: [ada, grace]
    properties:
      filename: out/${each.key}.txt
      content: |
        ${greeting}, ${each.value}. Your pet is called ${pet.id}.

outputs:
  pet: ${pet.id}
  password: ${password.result}
