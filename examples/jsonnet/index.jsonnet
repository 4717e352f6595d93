local password(length) = {
  type: 'random:RandomPassword',
  properties: { length: length },
};

{
  resources: { password: password(24) },
  outputs: { password: '${password.result}' },
}
