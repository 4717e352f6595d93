//! The program itself.

use super::input::NO_TEXT;
use super::{Expression, Input, Json, List, Map, Options, Output, Reference, Resource};
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};

/// The arguments of a resource, once every required one has been given.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not the complete arguments of a resource",
    note = "a property named between < and > is required, and has not been given"
)]
pub trait ResourceArgs: Expression {
    /// The resource that they declare.
    type Resource: Resource;
    /// Its type.
    const TOKEN: &'static str;
}

/// The arguments of a provider's function, once every required one has been given.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not the complete arguments of a function",
    note = "a property named between < and > is required, and has not been given"
)]
pub trait FunctionArgs: Expression {
    /// The type of its result.
    type Result;
    /// The function.
    const TOKEN: &'static str;
}

/// A type that a config value can have.
pub trait Config {
    /// How a program declares it.
    fn declaration() -> Json;
}

macro_rules! scalar_config {
    ($($scalar:ty: $name:literal),*) => {$(
        impl Config for $scalar {
            fn declaration() -> Json {
                json!({"type": $name})
            }
        }
    )*};
}
scalar_config!(String: "string", i64: "integer", f64: "number", bool: "boolean");

impl<T: Config> Config for List<T> {
    fn declaration() -> Json {
        json!({"type": "array", "items": T::declaration()})
    }
}

impl<T> Config for Map<T> {
    fn declaration() -> Json {
        json!({"type": "object"})
    }
}

/// What a stack should hold. Using a name twice is a panic.
#[derive(Default)]
#[must_use = "a program has no effect until it is printed"]
pub struct Program {
    sections: BTreeMap<&'static str, serde_json::Map<String, Json>>,
    names: BTreeSet<String>,
}

impl Program {
    /// An empty program.
    pub fn new() -> Self {
        Self::default()
    }

    /// Declares a resource.
    #[track_caller]
    pub fn resource<A: ResourceArgs>(&mut self, name: &str, args: A) -> Output<A::Resource> {
        self.resource_with(name, args, Options::new())
    }

    /// Declares a resource with options.
    #[track_caller]
    pub fn resource_with<A: ResourceArgs>(
        &mut self,
        name: &str,
        args: A,
        options: Options,
    ) -> Output<A::Resource> {
        let (args, options) = (args.expression(), options.expression());
        let resource = json!({"type": A::TOKEN, "properties": args, "options": options});
        self.declare("resources", name, resource)
    }

    /// Calls a provider's function, and names the result.
    #[track_caller]
    pub fn invoke<A: FunctionArgs>(&mut self, name: &str, args: A) -> Output<A::Result> {
        self.invoke_with(name, args, Options::new())
    }

    /// Calls a provider's function with options.
    #[track_caller]
    pub fn invoke_with<A: FunctionArgs>(
        &mut self,
        name: &str,
        args: A,
        options: Options,
    ) -> Output<A::Result> {
        let (args, options) = (args.expression(), options.expression());
        let call = json!({"function": A::TOKEN, "arguments": args, "options": options});
        self.declare("variables", name, json!({"fn::invoke": call}))
    }

    /// Names a value, so that its parts can be read and it can be put in text.
    #[track_caller]
    pub fn variable<T>(&mut self, name: &str, value: impl Input<T>) -> Output<T> {
        self.declare("variables", name, value.expression())
    }

    /// Declares config that the stack must set.
    #[track_caller]
    pub fn config<T: Config>(&mut self, name: &str) -> Output<T> {
        self.declare("config", name, T::declaration())
    }

    /// Declares config with a default.
    #[track_caller]
    pub fn config_or<T: Config>(&mut self, name: &str, default: impl Input<T>) -> Output<T> {
        let mut declaration = T::declaration();
        declaration["default"] = default.expression();
        self.declare("config", name, declaration)
    }

    /// Declares secret config that the stack must set.
    #[track_caller]
    pub fn secret_config<T: Config>(&mut self, name: &str) -> Output<T> {
        let mut declaration = T::declaration();
        declaration["secret"] = true.into();
        self.declare("config", name, declaration)
    }

    /// The name of the stack.
    pub fn stack(&self) -> Output<String> {
        Reference::to::<Map<String>>("pulumi").get("stack")
    }

    /// Sets an output of the stack.
    #[track_caller]
    pub fn output(&mut self, name: &str, value: impl Expression) {
        let outputs = self.sections.entry("outputs").or_default();
        let earlier = outputs.insert(name.into(), value.expression());
        assert!(earlier.is_none(), "the output {name:?} is set twice");
    }

    /// Prints the program for Corbel. Nothing else may go to standard output.
    pub fn print(self) {
        println!("{:#}", self.json());
    }

    #[track_caller]
    fn declare<T>(&mut self, section: &'static str, name: &str, body: Json) -> Output<T> {
        let is_new = name != NO_TEXT && self.names.insert(name.into());
        assert!(is_new, "the name {name:?} is taken");
        let section = self.sections.entry(section).or_default();
        section.insert(name.into(), body);
        Reference::to(name)
    }

    fn json(&self) -> Json {
        let mut program = json!(self.sections);
        if program.to_string().contains(NO_TEXT) {
            program["variables"][NO_TEXT] = "".into();
        }
        program
    }
}

impl serde::Serialize for Program {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.json().serialize(to)
    }
}
