// Whatever this prints is the program.
local users = ['admin', 'reader'];

{
  resources: {
    [user + 'Password']: {
      type: 'random:RandomPassword',
      properties: { length: 24 },
    }
    for user in users
  },
  outputs: { [user]: '${%sPassword.result}' % user for user in users },
}
