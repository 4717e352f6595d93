package codegentest

// Programs are YAML programs on Hostile, as JSON, for the generators whose output checks one.
// Each gives a word of the complaint about it, or nothing if it is right.
func Programs() map[string]string {
	programs := map[string]string{}
	for resource, complaint := range map[string]string{
		`"type": "hostile:Empty"`:                                    "",
		`"type": "hostile:Tree", "properties": {}`:                   "",
		`"type": "other:Thing", "properties": {"anything": 1}`:       "",
		`"type": "hostile:Kinds", "get": {"id": "a"}`:                "",
		`"type": "hostile:Kinds", "properties": "${all}"`:            "",
		`"type": "hostile:Kinds", "properties": {"fn::expr": "all"}`: "",
		`"type": "hostile:index:Kinds", "properties": {"password": "a", "flag": true, "number": 0.5, "integer": 1, "set": [], "empty": {}, "deep": {"a": [{"b": 1}, {}]}}`:                                             "",
		`"type": "hostile:Kinds", "properties": {"password": {"fn::secret": "a"}, "flag": "${on}", "integer": "${n}", "set": ["${a}", {"fn::expr": "b"}], "deep": {"fn::expr": "c"}, "asset": {"fn::fileAsset": "f"}}`: "",
		`"type": "hostile:Tree", "properties": {"root": {"label": "a", "next": {"label": "b", "byName": {"c": {"label": "c", "next": "${d}"}}}}}`:                                                                      "",
		`"type": "hostile:Empty", "options": {"protect": true, "dependsOn": ["${a}"], "parent": "${a}", "customTimeouts": {"create": "1m"}}`:                                                                           "",

		`"type": "hostile:Knids"`:                                                                                    "Knids",
		`"type": "hostile:Kinds"`:                                                                                    "required",
		`"type": "hostile:Kinds", "properties": {"flag": true}`:                                                      "password",
		`"type": "hostile:Kinds", "properties": {"password": "a", "falg": true}`:                                     "falg",
		`"type": "hostile:Kinds", "properties": {"password": "a", "integer": "many"}`:                                "many",
		`"type": "hostile:Kinds", "properties": {"password": "a", "integer": 1.5}`:                                   "1.5",
		`"type": "hostile:Kinds", "properties": {"password": "a", "set": "single"}`:                                  "single",
		`"type": "hostile:Tree", "properties": {"root": {"label": "a", "children": [{"label": "b", "lable": "c"}]}}`: "lable",
		`"type": "hostile:Tree", "properties": {"root": {"label": "a", "next": {}}}`:                                 "label",
		`"type": "pulumi:providers:hostile", "properties": {"regoin": "a"}`:                                          "regoin",
		`"type": "hostile:Empty", "options": {"protcet": true}`:                                                      "protcet",
		`"type": "hostile:Empty", "propertise": {}`:                                                                  "propertise",
	} {
		programs[`{"resources": {"r": {`+resource+`}}}`] = complaint
	}
	return programs
}
