package program

#Password: {
	type: "random:RandomPassword"
	properties: length: int & >=16
}

resources: password: #Password & {properties: length: 24}

outputs: password: "${password.result}"
