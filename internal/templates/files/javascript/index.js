"use strict";
const pulumi = require("@pulumi/pulumi");
const random = require("@pulumi/random");

// Change it with `corbel config set greeting Hi`, and run `corbel up` again.
const greeting = new pulumi.Config().get("greeting") ?? "Hello";

const pet = new random.RandomPet("pet");
const generated = new random.RandomPassword("password", { length: 24 });

exports.message = pulumi.interpolate`${greeting}, ${pet.id}!`;
// A secret: `corbel stack output password --show-secrets` prints it.
exports.password = generated.result;
