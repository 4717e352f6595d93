//! Prints a Corbel program. build.rs generates the types.

include!(concat!(env!("OUT_DIR"), "/tls/src/lib.rs")); // the modules corbel and tls
import!(random);

use corbel::{text, Options, Program};

fn main() {
    let mut program = Program::new();
    let hours = program.config_or::<i64>("hours", 720);

    let host = program.resource("host", random::RandomPet::args());
    let key = program.resource("key", tls::PrivateKey::args().algorithm("ED25519"));
    let subject =
        tls::SelfSignedCertSubjects::args().common_name(text(host.id()) + ".example.test");
    let cert = program.resource(
        "cert",
        tls::SelfSignedCert::args()
            .private_key_pem(key.private_key_pem())
            .validity_period_hours(hours)
            .allowed_uses(["server_auth"])
            .subjects([subject]),
    );
    let password = program.resource_with(
        "password",
        random::RandomPassword::args().length(24),
        Options::new().depends_on(&cert),
    );

    program.output("host", cert.subjects().at(0).common_name());
    program.output("certificate", cert.cert_pem());
    program.output("password", password.result());
    program.print();
}
