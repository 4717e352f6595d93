description: Moving the subnet replaces it and nothing else.
from:
  config: {subnetCidr: 10.20.9.0/24}
mocks:
  resources:
    - type: aws:Subnet
      replaceOn: [cidrBlock, vpcId]
  functions:
    - function: aws:getCallerIdentity
      result: {accountId: "123456789012"}
