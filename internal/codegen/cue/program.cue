import "struct"

// A reference such as "${key.id}", or a call of a function such as "fn::secret".
#Expression: =~"\\$\\{" | #Call

// With matchN, a map that is no call draws one complaint, and not one for each of its keys.
#Call: {...} & matchN(1, [close({[=~"^fn::"]: _})]) & struct.MinFields(1) & struct.MaxFields(1)

#Text: string | #Call

#Texts: [...#Text] | #Expression

#Flag: bool | #Expression

// A whole program. Unify those of several packages to check the resources of each.
#Program: {
	name?:        string
	description?: string
	namespace?:   string
	version?:     string
	pulumi?: requiredVersion?: string
	config?: [string]:         _
	configuration?: [string]:  _
	variables?: [string]:      _
	resources?: [string]:      #Resource
	outputs?: [string]:        _
	[=~"^x-"]: _
}

// A resource. If its type is one of this package's, that picks the definition of its properties.
#Resource: {
	type!:            string
	name?:            #Text
	properties?:      _
	options?:         #Options
	defaultProvider?: bool
	forEach?:         _
	when?:            #Flag
	get?: {
		id?:    _
		state?: _
	}

	if type =~ #OwnTypes {
		if get == _|_ {
			properties: #Properties[type]
		}
	}
}

#Options: {
	additionalSecretOutputs?: #Texts
	aliases?: [...] | #Expression
	customTimeouts?: *{["create" | "update" | "delete" | "read"]: #Text} | #Expression
	deleteBeforeReplace?: #Flag
	deletedWith?:         #Expression
	dependsOn?:           _
	envVarMappings?:      _
	hideDiffs?:           #Texts
	ignoreChanges?:       #Texts
	"import"?:            #Text
	parent?:              #Expression
	pluginDownloadURL?:   string
	protect?:             #Flag
	provider?:            #Expression
	providers?:           _
	replaceOnChanges?:    #Texts
	replaceWith?:         _
	replacementTrigger?:  _
	retainOnDelete?:      #Flag
	retry?:               _
	version?:             string
}
