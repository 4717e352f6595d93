//! Builds a Corbel program, and prints it as JSON.

mod functions;
mod input;
mod options;
mod output;
mod program;

pub use functions::*;
pub use input::*;
pub use options::*;
pub use output::*;
pub use program::*;
pub use serde;
pub use serde_json::Value as Json;
