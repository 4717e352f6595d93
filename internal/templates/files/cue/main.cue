// Whatever this exports is the program.
package main

_users: ["admin", "reader"]

for user in _users {
	resources: "\(user)Password": {
		type: "random:RandomPassword"
		properties: length: 24
	}
	outputs: (user): "${\(user)Password.result}"
}
