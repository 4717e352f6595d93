package codegen

// Use is where a type stands in an SDK on one of Pulumi's.
type Use int

// The uses.
const (
	AsInput    Use = iota // takes promises and outputs at any depth
	AsArgument            // of a function's plain form
	AsResult
)

// FunctionForm is one of the two ways in which such an SDK offers a function.
type FunctionForm struct {
	// Kind is what the SDK's runtime calls it, and Suffix ends its name.
	Kind, Suffix, Note string
	Use                Use
}

// FunctionForms are the plain form, and the one that takes and gives outputs.
var FunctionForms = []FunctionForm{
	{"function", "", "Takes plain values. The result is not marked secret.", AsArgument},
	{"outputFunction", "Output", "Waits for its arguments, and keeps secrets and dependencies.", AsInput},
}

// AllResources are the provider, and then the others.
func (p *Package) AllResources() []*Resource { return append([]*Resource{p.Provider}, p.Resources...) }

// ArgsNames are the names of the types of arguments.
type ArgsNames struct {
	Resources map[*Resource]string
	Objects   map[*Object]string
}

// NameArgs reserves a package's own names, and then takes one for each type of arguments.
func (n *Namer) NameArgs(pkg *Package) ArgsNames {
	args := ArgsNames{map[*Resource]string{}, map[*Object]string{}}
	for _, r := range pkg.AllResources() {
		n.Reserve(r.Identifier)
	}
	for _, o := range pkg.Objects {
		n.Reserve(o.Identifier)
	}
	for _, r := range pkg.AllResources() {
		args.Resources[r] = n.Take(r.Identifier + "Args")
	}
	for _, o := range pkg.Objects {
		if o.Input {
			args.Objects[o] = n.Take(o.Identifier + "Args")
		}
	}
	return args
}
