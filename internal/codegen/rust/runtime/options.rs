//! The options of resources and functions.

use super::{Expression, Fields, Input, Json, List, Output, Resource};

/// How Corbel treats a resource, or calls a function.
#[derive(Clone, Default)]
pub struct Options(Fields<()>);

impl Options {
    /// No options.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets any option, under the name that it has in YAML.
    pub fn set(self, name: &str, value: impl Expression) -> Self {
        Self(self.0.with(name, value))
    }

    /// Adds a resource to wait for.
    pub fn depends_on(self, resource: &Output<impl Resource>) -> Self {
        Self(self.0.adding("dependsOn", resource))
    }

    /// Adds a resource whose replacement replaces this one.
    pub fn replace_with(self, resource: &Output<impl Resource>) -> Self {
        Self(self.0.adding("replaceWith", resource))
    }

    /// The resource that this is a child of.
    pub fn parent(self, resource: &Output<impl Resource>) -> Self {
        self.set("parent", resource)
    }

    /// A resource whose deletion takes this one with it.
    pub fn deleted_with(self, resource: &Output<impl Resource>) -> Self {
        self.set("deletedWith", resource)
    }

    /// The provider to use in place of the default one.
    pub fn provider(self, provider: &Output<impl Resource>) -> Self {
        self.set("provider", provider)
    }

    /// Refuses to delete or replace the resource.
    pub fn protect(self, on: impl Input<bool>) -> Self {
        self.set("protect", on)
    }

    /// Leaves the object in place when the resource is removed.
    pub fn retain_on_delete(self, on: impl Input<bool>) -> Self {
        self.set("retainOnDelete", on)
    }

    /// Whether a replacement deletes the old object first.
    pub fn delete_before_replace(self, on: impl Input<bool>) -> Self {
        self.set("deleteBeforeReplace", on)
    }

    /// Paths of properties, as YAML spells them, whose changes are ignored.
    pub fn ignore_changes(self, paths: impl Input<List<String>>) -> Self {
        self.set("ignoreChanges", paths)
    }

    /// Paths of properties, as YAML spells them, whose changes replace the resource.
    pub fn replace_on_changes(self, paths: impl Input<List<String>>) -> Self {
        self.set("replaceOnChanges", paths)
    }

    /// Names of outputs to keep secret.
    pub fn additional_secret_outputs(self, names: impl Input<List<String>>) -> Self {
        self.set("additionalSecretOutputs", names)
    }

    /// Former names or URNs.
    pub fn aliases(self, names: impl Input<List<String>>) -> Self {
        self.set("aliases", names)
    }

    /// The ID of an object to adopt.
    pub fn import(self, id: impl Input<String>) -> Self {
        self.set("import", id)
    }
}

impl Expression for Options {
    fn expression(&self) -> Json {
        self.0.expression()
    }
}
