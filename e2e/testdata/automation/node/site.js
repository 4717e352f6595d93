const pulumi = require("@pulumi/pulumi");
const random = require("@pulumi/random");

module.exports = () => {
  const config = new pulumi.Config();
  if (config.getBoolean("broken")) {
    throw new Error("broken on purpose");
  }
  new random.RandomPet("pet");
  return { greeting: config.require("greeting"), token: config.requireSecret("token") };
};
