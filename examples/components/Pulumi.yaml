name: components
description: A component written in Python, used from YAML
runtime: yaml

packages:
  logins: ./logins

resources:
  admin:
    type: logins:index:Login
    properties:
      team: platform
      length: 20

outputs:
  username: ${admin.username}
  password: ${admin.password}
