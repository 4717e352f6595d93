# Written by `corbel test --update`.
version: 1
resources:
  note-ada:
    type: local:File
    dependsOn:
      - pet
    inputs:
      content: |
        Hello, ada. Your pet is called brave-otter.
      filename: out/ada.txt
  note-grace:
    type: local:File
    dependsOn:
      - pet
    inputs:
      content: |
        Hello, grace. Your pet is called brave-otter.
      filename: out/grace.txt
  password:
    type: random:RandomPassword
    inputs:
      length: 24
  pet:
    type: random:RandomPet
outputs:
  password: '[secret]'
  pet: brave-otter
