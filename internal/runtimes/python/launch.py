"""Runs Python code under Corbel, with whichever release of Pulumi's SDK is installed.

launch.py program ENTRY SETTINGS   run a program; SETTINGS is JSON
launch.py folder DIR ARG...        serve a plugin, as `python DIR ARG...` does
launch.py module NAME ARG...       serve a plugin, as `python -m NAME ARG...` does
launch.py packages                 print the installed packages that may name a plugin
"""

from __future__ import annotations

import ast
import asyncio
import importlib
import importlib.util
import inspect
import json
import logging
import os
import runpy
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NoReturn

REPORTED = 32  # the exit code for a failure that the engine has been told about
FELL_SHORT = 97  # the exit code for a program that would exit with 0 before its end
INTERRUPTED = 130
INSTALL = "Add it to the dependencies if it is not among them, and run `corbel install`."


def sdk_folder() -> str:
    """Finds the SDK without importing it, or ends the process."""
    spec = importlib.util.find_spec("pulumi")
    if spec is None or spec.origin is None:
        sys.exit(f"The pulumi package is not installed for {sys.executable}.\n{INSTALL}")
    return os.path.dirname(spec.origin)


def own_frames(frames: traceback.StackSummary) -> list[traceback.FrameSummary]:
    """Leaves out the frames of the SDKs, and of what runs them."""
    sdk, stdlib = sdk_folder(), os.path.dirname(os.__file__)
    hidden = (
        __file__,
        "<frozen ",
        sdk + os.sep,
        sdk + "_",  # providers' SDKs, such as pulumi_aws
        os.path.join(os.path.dirname(sdk), "grpc", ""),
        *(os.path.join(stdlib, name) for name in ("asyncio", "concurrent", "runpy.py", "_sitebuiltins.py")),
    )
    return [frame for frame in frames if not frame.filename.startswith(hidden) and not is_generated(frame.filename)]


def is_generated(path: str) -> bool:
    """Tells whether a file is the run-time part of an SDK from `corbel package gen-sdk`."""
    folder, name = os.path.split(path)
    return name == "_runtime.py" and os.path.exists(os.path.join(folder, ".corbel-sdk.json"))


def place(error: BaseException) -> str:
    """Names the innermost line of the project that an error passed, as a prefix for a message."""
    frames = own_frames(traceback.extract_tb(error.__traceback__))
    libraries = (os.path.dirname(os.__file__) + os.sep, os.path.dirname(sdk_folder()) + os.sep, "<")
    for frame in reversed(frames):
        if not frame.filename.startswith(libraries):
            path, here = os.path.abspath(frame.filename), os.getcwd() + os.sep
            return f"{path[len(here) :] if path.startswith(here) else path}:{frame.lineno}: "
    return ""


def describe(error: BaseException) -> str:
    report = traceback.TracebackException.from_exception(error)
    # With no place in the program, the SDK's frames are all there is to go by.
    pending = [report] if place(error) or isinstance(error, SyntaxError) else []
    while pending:
        part = pending.pop()
        part.stack = traceback.StackSummary.from_list(own_frames(part.stack))
        pending += filter(None, [part.__cause__, part.__context__, *(getattr(part, "exceptions", None) or [])])
    text = "".join(report.format()).rstrip()
    if isinstance(error, ModuleNotFoundError):
        text += "\n" + INSTALL
    # The Automation API's libraries recognize a runtime error by these words.
    return f"{place(error)}the program failed with an unhandled exception:\n{text}"


def is_final_exit(body: list[ast.stmt], line: int) -> bool:
    """Tells whether the statement at line is an exit that no other statement could follow."""
    last = body[-1] if body else None
    if isinstance(last, ast.If):
        return is_final_exit(last.body, line) or is_final_exit(last.orelse, line)
    if last is None or last.lineno != line or (len(body) > 1 and body[-2].end_lineno == line):
        return False
    if isinstance(last, ast.Expr) and isinstance(last.value, ast.Call):
        called = last.value.func
        return getattr(called, "attr", getattr(called, "id", "")) in ("exit", "quit")
    return isinstance(last, ast.Raise)


def run_entry(entry: str) -> None:
    try:
        runpy.run_path(entry, run_name="__main__")
    except SystemExit as stop:
        # `sys.exit(main())` as the last statement cuts nothing short. Any other exit might.
        frames = own_frames(traceback.extract_tb(stop.__traceback__))
        if stop.code not in (None, 0) or len(frames) != 1:
            raise
        with open(frames[0].filename, "rb") as file:
            if not is_final_exit(ast.parse(file.read()).body, frames[0].lineno or 0):
                raise


def early_exit(code: object) -> str:
    if code not in (None, 0):
        return f"the program exited with {code!r}"
    return "the program exited before its end, so the resources that it did not reach are not deleted"


def guard_hard_exit() -> None:
    """Keeps os._exit(0), which raises nothing, from passing for a complete program."""
    hard_exit, pid = os._exit, os.getpid()

    def guarded(status: int) -> NoReturn:
        if status == 0 and os.getpid() == pid:  # a forked child may end as it likes
            status = FELL_SHORT
        hard_exit(status)

    os._exit = guarded


def configure(runtime: Any, settings: dict[str, Any]) -> None:
    if hasattr(runtime, "get_config_secret_keys_env"):
        runtime.set_all_config(runtime.get_config_env(), runtime.get_config_secret_keys_env())
    else:
        for key, value in runtime.get_config_env().items():
            runtime.set_config(key, value)
    known = inspect.signature(runtime.Settings.__init__).parameters
    runtime.configure(runtime.Settings(**{key: value for key, value in settings.items() if key in known}))


def run_program(entry: str, settings: dict[str, Any]) -> int:
    sdk_folder()
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    # The SDK blocks a thread for each call in flight.
    loop.set_default_executor(ThreadPoolExecutor(4 * max(settings["parallel"], 1)))
    # A failed program leaves futures unread, and asyncio would list each one.
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)
    pulumi = importlib.import_module("pulumi")
    configure(importlib.import_module("pulumi.runtime"), settings)
    if not settings["verbose"]:
        # The SDK sends several for each resource, and its event loop stands still until each is answered.
        pulumi.log.debug = lambda *_, **__: None
    sys.argv = [entry]
    sys.path.append(os.getcwd())  # runpy adds the folder only if the entry is one
    guard_hard_exit()
    try:
        loop.run_until_complete(pulumi.runtime.run_in_stack(lambda: run_entry(entry)))
    except KeyboardInterrupt:
        return INTERRUPTED
    except SystemExit as stop:
        message = place(stop) + early_exit(stop.code)
    except pulumi.RunError as error:
        message = place(error) + str(error)
    except BaseException as error:
        message = describe(error)
    else:
        return 0
    try:
        pulumi.log.error(message)
    except Exception:  # the engine no longer listens
        print(message, file=sys.stderr)
        return 1
    return REPORTED


def await_applies() -> None:
    """Makes a component wait for its applies, as a program does.

    The SDK drops the exception of one that no output uses, and the children that it did not reach would be deleted.
    """
    server = importlib.import_module("pulumi.provider.server")
    settings = importlib.import_module("pulumi.runtime.settings")
    wait = getattr(server, "wait_for_rpcs", None)
    if not wait:
        return

    async def wait_for_all(await_all_outstanding_tasks: bool = True) -> None:
        # Releases that keep no set of outputs for each request would wait for the server's own tasks.
        await wait(await_all_outstanding_tasks or isinstance(getattr(settings.SETTINGS, "outputs", None), set))

    vars(server)["wait_for_rpcs"] = wait_for_all


def serve(kind: str, target: str, args: list[str]) -> int:
    sdk_folder()
    sys.argv = [target, *args]
    try:
        await_applies()
        if kind == "folder":
            runpy.run_path(target, run_name="__main__")
        else:
            sys.path.insert(0, os.getcwd())
            runpy.run_module(target, run_name="__main__", alter_sys=True)
    except Exception as error:
        print(describe(error), file=sys.stderr)
        return 1
    return 0


def list_packages() -> int:
    from importlib import metadata  # slow to import, and a program does not need it

    sdk_folder()
    found: dict[str, dict[str, str]] = {}
    for distribution in metadata.distributions():
        name = (distribution.metadata["Name"] or "").replace("-", "_")
        # Finding a dotted name would import its parent.
        spec = importlib.util.find_spec(name) if name.isidentifier() else None
        folders = (spec and spec.submodule_search_locations) or []
        files = [os.path.join(folder, "pulumi-plugin.json") for folder in folders]
        file = next(filter(os.path.isfile, files), "")
        if file or name.lower().startswith("pulumi_"):
            package = name.lower().replace("_", "-")
            found.setdefault(package, {"name": package, "version": distribution.version, "file": file})
    print("\n" + json.dumps([found[name] for name in sorted(found)]))
    return 0


def main(mode: str, args: list[str]) -> int:
    if mode == "program":
        return run_program(args[0], json.loads(args[1]))
    if mode == "packages":
        return list_packages()
    return serve(mode, args[0], args[1:])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
