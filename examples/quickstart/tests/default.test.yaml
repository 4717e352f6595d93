description: What a first `up` makes.
mocks:
  resources:
    - name: pet
      outputs: {id: brave-otter}
