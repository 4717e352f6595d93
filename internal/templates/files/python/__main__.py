import pulumi
import pulumi_random as random

# Change it with `corbel config set greeting Hi`, and run `corbel up` again.
greeting = pulumi.Config().get("greeting") or "Hello"

pet = random.RandomPet("pet")
password = random.RandomPassword("password", length=24)

pulumi.export("message", pulumi.Output.concat(greeting, ", ", pet.id, "!"))
# A secret: `corbel stack output password --show-secrets` prints it.
pulumi.export("password", password.result)
