// Package rust generates a crate whose types build, and print, a YAML program.
package rust

import (
	"embed"
	"fmt"
	"io/fs"
	"path"

	"github.com/corbel-iac/corbel/internal/codegen"
)

//go:embed runtime/*.rs
var runtime embed.FS

const manifest = `# %s
[package]
name = "corbel-%s"
version = "0.1.0"
edition = "2021"
rust-version = "1.78"
publish = false

[lib]
doctest = false

[dependencies]
serde = "1"
serde_json = "1"
`

// root has no inner attributes, so that a program can include! it.
const root = `// %s

#[allow(dead_code, unused_imports)]
pub mod corbel;

#[allow(warnings, clippy::all)]
#[rustfmt::skip]
#[path = "package.rs"]
pub mod %s;

/// Brings in another package that the build script has generated into ` + "`$OUT_DIR/NAME`" + `.
#[allow(unused_macros)]
macro_rules! import {
    ($name:ident) => {
        #[allow(warnings, clippy::all)]
        pub mod $name {
            include!(concat!(
                env!("OUT_DIR"),
                "/",
                stringify!($name),
                "/src/package.rs"
            ));
        }
    };
}
`

// Generate writes a crate. Its src/package.rs needs nothing but a module corbel beside it, so
// several packages can share one runtime.
func Generate(pkg *codegen.Package) (codegen.Files, error) {
	module := snakeNames("corbel", "std", "core", "serde", "serde_json").take(pkg.Name)
	files := codegen.Files{
		"Cargo.toml":     fmt.Appendf(nil, manifest, codegen.Banner, module),
		"src/lib.rs":     fmt.Appendf(nil, root, codegen.Banner, module),
		"src/package.rs": writePackage(pkg),
	}
	sources, err := fs.Glob(runtime, "runtime/*")
	if err != nil {
		return nil, err
	}
	for _, source := range sources {
		content, err := runtime.ReadFile(source)
		if err != nil {
			return nil, err
		}
		files["src/corbel/"+path.Base(source)] = fmt.Appendf(nil, "// %s\n\n%s", codegen.Banner, content)
	}
	return files, nil
}
