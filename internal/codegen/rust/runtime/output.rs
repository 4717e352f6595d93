//! References to values that only Corbel will know.

use super::{Any, Archive, Asset, Expression, Input, Json, List, Map, Typed};
use std::ops::Deref;
use std::sync::OnceLock;

/// What stands between `${` and `}`.
#[derive(Clone)]
pub struct Reference(String);

impl Reference {
    pub(super) fn to<T>(name: &str) -> Output<T> {
        Reference(String::new()).key(name)
    }

    /// Refers to a property, or an entry of a map.
    pub fn key<T>(&self, key: &str) -> Output<T> {
        let Self(path) = self;
        if !key.is_empty() && !key.contains(['.', '[', '}']) {
            let dot = if path.is_empty() { "" } else { "." };
            return Output::new(format!("{path}{dot}{key}"));
        }
        assert!(!key.ends_with('\\'), "no reference can spell {key:?}");
        Output::new(format!("{path}[\"{}\"]", key.replace('"', "\\\"")))
    }
}

/// A generated type, whose methods refer to its properties.
pub trait Object {
    /// The object that a reference leads to.
    fn at(reference: Reference) -> Self;
}

impl<T: Object> Typed for T {}

/// A generated type of resource.
pub trait Resource: Object {}

/// A resource, a config value, a function's result, or a part of one. It has the methods of `T`.
pub struct Output<T> {
    reference: Reference,
    object: OnceLock<T>,
}

impl<T> Output<T> {
    fn new(path: String) -> Self {
        Self {
            reference: Reference(path),
            object: OnceLock::new(),
        }
    }

    /// Claims that the value has another type. Corbel checks that when it runs the program.
    pub fn cast<U>(&self) -> Output<U> {
        Output::new(self.reference.0.clone())
    }

    pub(super) fn spelling(&self) -> String {
        format!("${{{}}}", self.reference.0)
    }
}

impl<T> Output<List<T>> {
    /// One item.
    pub fn at(&self, index: usize) -> Output<T> {
        Output::new(format!("{}[{index}]", self.reference.0))
    }
}

impl<T> Output<Map<T>> {
    /// One entry, which is null if the map lacks it.
    pub fn get(&self, key: &str) -> Output<T> {
        self.reference.key(key)
    }
}

impl Output<Any> {
    /// One entry, if this is a map.
    pub fn get(&self, key: &str) -> Output<Any> {
        self.reference.key(key)
    }
}

impl<T: Object> Deref for Output<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.object.get_or_init(|| T::at(self.reference.clone()))
    }
}

impl<T> Clone for Output<T> {
    fn clone(&self) -> Self {
        self.cast()
    }
}

impl<T> Expression for Output<T> {
    fn expression(&self) -> Json {
        self.spelling().into()
    }
}
impl<T: Typed> Input<T> for Output<T> {}
impl Input<f64> for Output<i64> {}
impl Input<Asset> for Output<Archive> {}
