import pulumi
import pulumi_random


def declare():
    config = pulumi.Config()
    if config.get_bool("broken"):
        raise ValueError("broken on purpose")
    pulumi_random.RandomPet("pet")
    pulumi.export("greeting", config.require("greeting"))
    pulumi.export("token", config.require_secret("token"))
