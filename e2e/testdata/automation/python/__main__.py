from infrastructure import declare

declare()
