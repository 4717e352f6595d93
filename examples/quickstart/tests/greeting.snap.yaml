# Written by `corbel test --update`.
version: 1
failed:
  note-grace: update
changes:
  note-ada:
    operation: update
    inputs:
      content:
        from: |
          Hello, ada. Your pet is called pet-id-simd6f6ef.
        to: |
          Welcome, ada. Your pet is called pet-id-simd6f6ef.
resources:
  note-ada:
    type: local:File
    dependsOn:
      - pet
    inputs:
      content: |
        Welcome, ada. Your pet is called pet-id-simd6f6ef.
      filename: out/ada.txt
  note-grace:
    type: local:File
    dependsOn:
      - pet
    inputs:
      content: |
        Hello, grace. Your pet is called pet-id-simd6f6ef.
      filename: out/grace.txt
  password:
    type: random:RandomPassword
    inputs:
      length: 24
  pet:
    type: random:RandomPet
