//! Prints a Corbel program. JSON is YAML too, so a larger one can use serde_json.

struct Password {
    name: &'static str,
    length: u32,
}

fn main() {
    let Password { name, length } = Password { name: "password", length: 24 };
    println!("resources:");
    println!("  {name}:");
    println!("    type: random:RandomPassword");
    println!("    properties: {{length: {length}}}");
    println!("outputs:");
    println!("  {name}: ${{{name}.result}}");
}
