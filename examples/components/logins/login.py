from typing import Optional, TypedDict

import pulumi
import pulumi_random as random


class LoginArgs(TypedDict):
    team: pulumi.Input[str]
    """What the user name starts with."""
    length: pulumi.Input[int]
    """The length of the password."""


class Login(pulumi.ComponentResource):
    """A user name and its password."""

    username: pulumi.Output[str]
    password: pulumi.Output[str]

    def __init__(self, name: str, args: LoginArgs, opts: Optional[pulumi.ResourceOptions] = None) -> None:
        super().__init__("logins:index:Login", name, {}, opts)
        child = pulumi.ResourceOptions(parent=self)
        self.username = random.RandomPet(f"{name}-user", prefix=args["team"], opts=child).id
        self.password = random.RandomPassword(f"{name}-password", length=args["length"], opts=child).result
        self.register_outputs({"username": self.username, "password": self.password})
