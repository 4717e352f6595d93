use corbel_hostile::corbel::{self, secret, text, Options, Program, Value};
use corbel_hostile::hostile::{Count, Empty, Kinds, Node2, Tree};
use std::collections::BTreeMap;

// A second package on the same runtime.
#[allow(warnings, clippy::all)]
#[rustfmt::skip]
#[path = "package.rs"]
mod second;

fn main() {
    let mut program = Program::new();
    let token = program.secret_config::<String>("token");
    let count = program.invoke("count", Count::args());
    let empty = program.resource("empty", Empty::args());
    let leaf = Node2::args().label(text("$") + &token + "${x}" + &count);
    let root = Node2::args().label("costs ${5} or $$").children([leaf]);
    let tree = program.resource("a.b", Tree::args().root(root));
    let label = tree.root().by_name().get("x\"]}").children().at(1).label();
    let kinds = Kinds::args()
        .password(secret(label))
        .number(count)
        .integer(u64::MAX)
        .set([Value::of("a"), Value::of(empty.id())])
        .any(BTreeMap::from([("fn::readFile", "${file}")]));
    let options = Options::new().depends_on(&tree).depends_on(&empty);
    program.resource_with("kinds", kinds, options.protect(true));
    let other = program.resource("other", second::Kinds::args().password(&token));
    program.output("flag", other.flag());
    program.print();
}
