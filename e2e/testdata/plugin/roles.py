"""A provider plugin whose one object is the file $ROLE. It compares lists by position."""

import json
import os
from concurrent import futures
from pathlib import Path

import grpc
from google.protobuf import empty_pb2
from google.protobuf.json_format import MessageToDict
from pulumi.runtime.proto import plugin_pb2, provider_pb2, provider_pb2_grpc

ROLE = Path(os.environ["ROLE"])


def stored():
    """The server keeps no bookkeeping."""
    role = json.loads(ROLE.read_text())
    for grant in role["grants"]:
        grant.pop("__defaults", None)
    return role


class Roles(provider_pb2_grpc.ResourceProviderServicer):
    def GetPluginInfo(self, request, context):
        return plugin_pb2.PluginInfo(version="1.0.0")

    def GetSchema(self, request, context):
        inputs = {"note": {"type": "string"}, "grants": {"type": "array", "items": {"$ref": "pulumi.json#/Any"}}}
        resources = {"roles:index:Role": {"inputProperties": inputs, "properties": inputs}}
        return provider_pb2.GetSchemaResponse(schema=json.dumps({"name": "roles", "resources": resources}))

    def Configure(self, request, context):
        return provider_pb2.ConfigureResponse()

    def Check(self, request, context):
        return provider_pb2.CheckResponse(inputs=request.news)

    def Diff(self, request, context):
        olds, news = MessageToDict(request.olds), MessageToDict(request.news)
        diffs = [key for key in news if olds.get(key) != news[key]]
        replaces = [key for key in diffs if key == "grants"]
        return provider_pb2.DiffResponse(changes="DIFF_SOME" if diffs else "DIFF_NONE", diffs=diffs, replaces=replaces)

    def Create(self, request, context):
        ROLE.write_text(json.dumps(MessageToDict(request.properties)))
        return provider_pb2.CreateResponse(id="role", properties=stored())

    def Update(self, request, context):
        ROLE.write_text(json.dumps(MessageToDict(request.news)))
        return provider_pb2.UpdateResponse(properties=stored())

    def Read(self, request, context):
        return provider_pb2.ReadResponse(id="role", properties=stored())

    def Delete(self, request, context):
        return empty_pb2.Empty()


server = grpc.server(futures.ThreadPoolExecutor())
provider_pb2_grpc.add_ResourceProviderServicer_to_server(Roles(), server)
port = server.add_insecure_port("127.0.0.1:0")
server.start()
print(port, flush=True)
server.wait_for_termination()
