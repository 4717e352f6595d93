//! Text with references in it, and the built-in functions.

use super::input::escape;
use super::{Archive, Asset, Expression, Input, Json, List, Output, Typed, Value};
use serde_json::json;
use std::ops::Add;

/// Text that `+` extends with more text, or with outputs.
#[derive(Clone)]
pub struct Text(String);

/// Starts a [`Text`]: `text("https://") + host.id() + "/"`.
pub fn text(start: impl TextPart) -> Text {
    Text(start.part())
}

/// What can be part of a [`Text`].
pub trait TextPart {
    /// How the program spells it within a string.
    fn part(&self) -> String;
}

impl<P: TextPart + ?Sized> TextPart for &P {
    fn part(&self) -> String {
        (**self).part()
    }
}

impl TextPart for str {
    fn part(&self) -> String {
        escape(self)
    }
}

impl TextPart for String {
    fn part(&self) -> String {
        escape(self)
    }
}

impl TextPart for Text {
    fn part(&self) -> String {
        self.0.clone()
    }
}

macro_rules! scalar_outputs {
    ($($scalar:ty)*) => {$(
        impl TextPart for Output<$scalar> {
            fn part(&self) -> String {
                self.spelling()
            }
        }
    )*};
}
scalar_outputs!(String i64 f64 bool);

impl<P: TextPart> Add<P> for Text {
    type Output = Text;

    fn add(self, more: P) -> Text {
        Text(self.0 + more.part().as_str())
    }
}

impl Expression for Text {
    fn expression(&self) -> Json {
        self.0.as_str().into()
    }
}
impl Input<String> for Text {}

/// An input that is kept secret.
#[derive(Clone)]
pub struct Secret<V>(V);

/// Makes an input secret.
pub fn secret<V: Expression>(value: V) -> Secret<V> {
    Secret(value)
}

impl<V: Expression> Expression for Secret<V> {
    fn expression(&self) -> Json {
        json!({"fn::secret": self.0.expression()})
    }
}
impl<T: Typed, V: Input<T>> Input<T> for Secret<V> {}

/// Calls any built-in function, such as `toBase64`, whose result has the type `T`.
pub fn call<T>(function: &str, argument: impl Expression) -> Value<T> {
    Value::spelled(json!({format!("fn::{function}"): argument.expression()}))
}

/// Evaluates a CEL expression, whose result has the type `T`.
pub fn cel<T>(source: &str) -> Value<T> {
    Value::spelled(json!({"fn::expr": source}))
}

/// Joins strings.
pub fn join(delimiter: &str, items: impl Input<List<String>>) -> Value<String> {
    Value::spelled(json!({"fn::join": [delimiter.expression(), items.expression()]}))
}

/// A value as JSON.
pub fn to_json(value: impl Expression) -> Value<String> {
    call("toJSON", value)
}

/// An asset that holds this text.
pub fn string_asset(text: impl Input<String>) -> Value<Asset> {
    call("stringAsset", text)
}

/// A file as an asset.
pub fn file_asset(path: impl Input<String>) -> Value<Asset> {
    call("fileAsset", path)
}

/// A folder, or an archive file, as an archive.
pub fn file_archive(path: impl Input<String>) -> Value<Archive> {
    call("fileArchive", path)
}
