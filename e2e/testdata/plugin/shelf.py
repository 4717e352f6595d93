"""A provider plugin on Pulumi's Python SDK. Its objects are files in the folder $SHELF."""

import asyncio
import json
import os
import sys
from pathlib import Path

import grpc
from pulumi.provider.experimental import provider, server
from pulumi.provider.experimental.property_value import PropertyValue
from pulumi.runtime.proto import provider_pb2, status_pb2

SHELF = Path(os.environ["SHELF"])
TEXT = {"type": "string"}


class Shelf(provider.Provider):
    package, label = "shelf", ""

    async def parameterize(self, request):
        self.package = request.parameters.args[0]
        return provider.ParameterizeResponse(name=self.package, version="2.0.0")

    async def get_schema(self, request):
        inputs = {"name": TEXT, "color": TEXT, "content": TEXT, "fault": TEXT}
        box = {"inputProperties": inputs, "properties": {**inputs, "tag": TEXT, "key": TEXT}}
        schema = {
            "name": self.package,
            "config": {"variables": {"label": TEXT}},
            "resources": {f"{self.package}:index:Box": box},
        }
        return provider.GetSchemaResponse(json.dumps(schema))

    async def check_config(self, request):
        return provider.CheckResponse(request.new_inputs)

    async def configure(self, request):
        self.label = request.variables.get(f"{self.package}:config:label", "")
        return provider.ConfigureResponse(accept_secrets=True)

    async def check(self, request):
        if request.new_inputs.get("color") == PropertyValue("plaid"):
            return provider.CheckResponse(failures=[provider.CheckFailure("color", "plaid is no color")])
        generated = PropertyValue(f"{request.name}-{request.random_seed[:8].hex()}")
        return provider.CheckResponse({"name": request.old_inputs.get("name", generated), **request.new_inputs})

    async def diff(self, request):
        kinds = {"content": provider.PropertyDiffKind.UPDATE, "color": provider.PropertyDiffKind.UPDATE_REPLACE}
        changed = {
            key: provider.PropertyDiff(kind, input_diff=False)
            for key, kind in kinds.items()
            if request.old_state.get(key) != request.new_inputs.get(key)
        }
        return provider.DiffResponse(changes=bool(changed), detailed_diff=changed)

    def outputs(self, inputs):
        return {
            **inputs,
            "tag": PropertyValue(f"{self.package}/{self.label}"),
            "key": PropertyValue("opensesame", True),
        }

    def store(self, name, inputs):
        (SHELF / name).write_text(json.dumps({key: item.value for key, item in inputs.items()}))
        return self.outputs(inputs)

    async def create(self, request):
        name = request.properties["name"].value
        if (SHELF / name).exists():
            raise FileExistsError(name)
        outputs = self.store(name, request.properties)
        if request.properties.get("fault") == PropertyValue("crash"):
            print("the shelf gave way", file=sys.stderr, flush=True)
            os._exit(9)
        return provider.CreateResponse(name, outputs)

    async def update(self, request):
        return provider.UpdateResponse(self.store(request.resource_id, request.news))

    async def delete(self, request):
        (SHELF / request.resource_id).unlink()

    async def read(self, request):
        path = SHELF / request.resource_id
        if not path.exists():
            return provider.ReadResponse()
        inputs = {key: PropertyValue(item) for key, item in json.loads(path.read_text()).items()}
        return provider.ReadResponse(request.resource_id, self.outputs(inputs), inputs)


class Servicer(server.ProviderServicer):
    """Adds what the SDK's Provider class has no words for: naming, partial failures, throttling and hangs."""

    async def Configure(self, request, context):
        reply = await super().Configure(request, context)
        reply.supports_autonaming_configuration = True
        return reply

    async def Check(self, request, context):
        if request.autonaming.proposed_name and "name" not in request.olds and "name" not in request.news:
            request.news["name"] = request.autonaming.proposed_name
        return await super().Check(request, context)

    async def Create(self, request, context):
        if (SHELF / "busy").exists():
            (SHELF / "busy").unlink()
            await context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "one at a time")
        reply = await super().Create(request, context)
        if dict(request.properties).get("fault") == "unready":
            reason = "the box never became ready"
            status = status_pb2.Status(code=grpc.StatusCode.UNKNOWN.value[0], message=reason)
            failure = provider_pb2.ErrorResourceInitFailed(id=reply.id, properties=reply.properties, reasons=[reason])
            status.details.add().Pack(failure)
            trailers = (("grpc-status-details-bin", status.SerializeToString()),)
            await context.abort(grpc.StatusCode.UNKNOWN, reason, trailers)
        return reply

    async def Read(self, request, context):
        if (SHELF / "stuck").exists():
            await asyncio.Event().wait()
        return await super().Read(request, context)

    async def Delete(self, request, context):
        if (SHELF / "stuck").exists():
            await asyncio.Event().wait()
        return await super().Delete(request, context)


server.ProviderServicer = Servicer  # type: ignore[misc]
server.main(sys.argv[1:], "1.0.0", Shelf())
