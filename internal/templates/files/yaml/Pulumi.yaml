runtime: yaml

config:
  # Change it with `corbel config set greeting Hi`, and run `corbel up` again.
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
    properties:
      filename: hello-${pulumi.stack}.txt
      content: "${greeting}, ${pet.id}!\n"

outputs:
  pet: ${pet.id}
  file: ${note.filename}
  # A secret: `corbel stack output password --show-secrets` prints it.
  password: ${password.result}
