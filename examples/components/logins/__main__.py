from login import Login
from pulumi.provider.experimental import component_provider_host

component_provider_host(name="logins", components=[Login])
