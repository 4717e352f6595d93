import * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";

// Change it with `corbel config set greeting Hi`, and run `corbel up` again.
const greeting = new pulumi.Config().get("greeting") ?? "Hello";

const pet = new random.RandomPet("pet");
const generated = new random.RandomPassword("password", { length: 24 });

export const message = pulumi.interpolate`${greeting}, ${pet.id}!`;
// A secret: `corbel stack output password --show-secrets` prints it.
export const password = generated.result;
