//! What can be given as a property.

use super::Json;
use std::collections::{BTreeMap, HashMap};
use std::marker::PhantomData;

/// Anything that can be part of a program.
pub trait Expression {
    /// How the program spells it.
    fn expression(&self) -> Json;
}

/// An expression whose value has the type `T`.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot be given where `{T}` is wanted")]
pub trait Input<T>: Expression {}

/// Every type of value except [`Any`].
pub trait Typed {}

/// The type of a property that takes any value.
pub enum Any {}
/// The type of an asset. An archive is one too.
pub enum Asset {}
/// The type of an archive.
pub enum Archive {}
/// The type of a list or a set.
pub type List<T> = Vec<T>;
/// The type of a map.
pub type Map<T> = BTreeMap<String, T>;
/// Stands, in the type of some arguments, for a required property that has been given.
#[derive(Clone)]
pub enum Given {}

impl Typed for String {}
impl Typed for bool {}
impl Typed for i64 {}
impl Typed for f64 {}
impl Typed for Asset {}
impl Typed for Archive {}
impl<T> Typed for List<T> {}
impl<T> Typed for Map<T> {}

impl<V: Expression + ?Sized> Input<Any> for V {}

impl<V: Expression + ?Sized> Expression for &V {
    fn expression(&self) -> Json {
        (**self).expression()
    }
}
impl<T: Typed, V: Input<T> + ?Sized> Input<T> for &V {}

pub(super) fn escape(text: &str) -> String {
    text.replace('$', "$$")
}

/// The name of a variable that holds no text. In front of a key, it keeps that from being a function.
pub(super) const NO_TEXT: &str = "corbel-no-text";

fn escape_key(key: &str) -> String {
    match key.get(..4) {
        Some(start) if start.eq_ignore_ascii_case("fn::") => {
            format!("${{{NO_TEXT}}}{}", escape(key))
        }
        _ => escape(key),
    }
}

impl Expression for str {
    fn expression(&self) -> Json {
        escape(self).into()
    }
}
impl Input<String> for str {}

impl Expression for String {
    fn expression(&self) -> Json {
        self.as_str().expression()
    }
}
impl Input<String> for String {}

impl Expression for bool {
    fn expression(&self) -> Json {
        (*self).into()
    }
}
impl Input<bool> for bool {}

impl Expression for f64 {
    fn expression(&self) -> Json {
        assert!(self.is_finite(), "a program cannot hold the number {self}");
        (*self).into()
    }
}
impl Input<f64> for f64 {}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl Expression for $integer {
            fn expression(&self) -> Json {
                (*self).into()
            }
        }
        impl Input<i64> for $integer {}
        impl Input<f64> for $integer {}
    )*};
}
integers!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

impl<V: Expression> Expression for [V] {
    fn expression(&self) -> Json {
        self.iter().map(V::expression).collect()
    }
}
impl<T, V: Input<T>> Input<List<T>> for [V] {}

impl<V: Expression, const N: usize> Expression for [V; N] {
    fn expression(&self) -> Json {
        self.as_slice().expression()
    }
}
impl<T, V: Input<T>, const N: usize> Input<List<T>> for [V; N] {}

impl<V: Expression> Expression for Vec<V> {
    fn expression(&self) -> Json {
        self.as_slice().expression()
    }
}
impl<T, V: Input<T>> Input<List<T>> for Vec<V> {}

fn entries<K: AsRef<str>, V: Expression>(all: impl IntoIterator<Item = (K, V)>) -> Json {
    let entry = |(key, value): (K, V)| (escape_key(key.as_ref()), value.expression());
    all.into_iter().map(entry).collect()
}

impl<K: AsRef<str>, V: Expression> Expression for BTreeMap<K, V> {
    fn expression(&self) -> Json {
        entries(self)
    }
}
impl<T, K: AsRef<str>, V: Input<T>> Input<Map<T>> for BTreeMap<K, V> {}

impl<K: AsRef<str>, V: Expression, S> Expression for HashMap<K, V, S> {
    fn expression(&self) -> Json {
        entries(self)
    }
}
impl<T, K: AsRef<str>, V: Input<T>, S> Input<Map<T>> for HashMap<K, V, S> {}

/// JSON is plain data: no text in it is a reference or a function.
impl Expression for Json {
    fn expression(&self) -> Json {
        match self {
            Json::String(text) => text.expression(),
            Json::Array(items) => items.expression(),
            Json::Object(map) => entries(map),
            scalar => scalar.clone(),
        }
    }
}

/// Any input of the type `T`. It lets one list or map hold both plain values and outputs.
pub struct Value<T>(Json, PhantomData<T>);

impl<T> Value<T> {
    /// Forgets what kind of input this is.
    pub fn of(input: impl Input<T>) -> Self {
        Self::spelled(input.expression())
    }

    pub(super) fn spelled(expression: Json) -> Self {
        Self(expression, PhantomData)
    }
}

impl<T> Clone for Value<T> {
    fn clone(&self) -> Self {
        Self::spelled(self.0.clone())
    }
}

impl<T> Expression for Value<T> {
    fn expression(&self) -> Json {
        self.0.clone()
    }
}
impl<T: Typed> Input<T> for Value<T> {}
impl Input<Asset> for Value<Archive> {}

/// The properties inside generated arguments. `R` says which required ones have been given.
#[derive(Clone)]
pub struct Fields<R>(serde_json::Map<String, Json>, PhantomData<R>);

impl<R> Default for Fields<R> {
    fn default() -> Self {
        Self(serde_json::Map::new(), PhantomData)
    }
}

impl<R> Fields<R> {
    /// Sets one property.
    pub fn with<Next>(mut self, name: &str, value: impl Expression) -> Fields<Next> {
        self.0.insert(escape_key(name), value.expression());
        Fields(self.0, PhantomData)
    }

    /// Extends a list, and keeps whatever was set before.
    pub(super) fn adding(mut self, name: &str, item: impl Expression) -> Self {
        let mut items = match self.0.remove(name) {
            Some(Json::Array(items)) => items,
            other => Vec::from_iter(other),
        };
        items.push(item.expression());
        self.0.insert(name.into(), items.into());
        self
    }
}

impl<R> Expression for Fields<R> {
    fn expression(&self) -> Json {
        Json::Object(self.0.clone())
    }
}

/// Serializes an expression as the program spells it.
pub fn serialize<S: serde::Serializer>(value: &impl Expression, to: S) -> Result<S::Ok, S::Error> {
    serde::Serialize::serialize(&value.expression(), to)
}
