runtime: yaml

# Any Terraform provider can be declared here. corbel.lock pins its version.
packages:
  tls: terraform:hashicorp/tls

config:
  domain: {type: string, default: example.test}

resources:
  key:
    type: tls:PrivateKey
    properties:
      algorithm: ED25519
  certificate:
    type: tls:SelfSignedCert
    properties:
      privateKeyPem: ${key.privateKeyPem}
      dnsNames: ["${domain}"]
      validityPeriodHours: 720
      allowedUses: [server_auth, digital_signature]

outputs:
  certificate: ${certificate.certPem}
  key: ${key.privateKeyPem}
