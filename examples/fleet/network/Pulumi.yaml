name: fleet-network
runtime: yaml
description: The base of the fleet. It references no other stack.

config:
  domain: {type: string, default: example.test}

resources:
  zone:
    type: random:RandomPet

outputs:
  domain: ${zone.id}.${domain}
