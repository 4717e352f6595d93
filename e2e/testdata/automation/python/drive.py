"""Drives a stack through Pulumi's Automation API for Python, and fails at the first wrong answer."""

import sys
import unittest

from infrastructure import declare
from pulumi import automation as auto

kind = sys.argv[1]
name = auto.fully_qualified_stack_name("organization", "site", "dev")
check = unittest.TestCase()
equal = check.assertEqual

# A second workspace on the stack, which the inline program tries to use while it runs.
other = None


def program():
    if other:
        check.assertRaises(auto.ConcurrentUpdateError, other.workspace.import_stack, name, exported)
    declare()


def upsert():
    if kind == "inline":
        return auto.create_or_select_stack(name, project_name="site", program=program)
    return auto.create_or_select_stack(name, work_dir=".")


def plain(values):
    return {key: (entry.value, entry.secret) for key, entry in values.items()}


stack = upsert()
check.assertRaises(auto.StackNotFoundError, auto.Stack.select, "absent", stack.workspace)
check.assertRaises(auto.StackAlreadyExistsError, auto.Stack.create, name, stack.workspace)

stack.set_all_config({"greeting": auto.ConfigValue("hello"), "token": auto.ConfigValue("hush-hush", secret=True)})
stack.workspace.save_stack_settings(name, stack.workspace.stack_settings(name))
settings = {"site:greeting": ("hello", False), "site:token": ("hush-hush", True)}
equal(plain(stack.get_all_config()), settings)
equal(stack.preview().change_summary, {"create": 2})

events = []
up = stack.up(message="first", on_event=events.append)
equal([e.summary_event.resource_changes for e in events if e.summary_event], [{"create": 2}])
equal(len([e for e in events if e.res_outputs_event and e.res_outputs_event.metadata.urn.endswith("::pet")]), 1)
equal(plain(up.outputs), {"greeting": ("hello", False), "token": ("hush-hush", True)})
equal((up.summary.result, up.summary.environment["exec.kind"]), ("succeeded", "auto." + kind))
exported = stack.export_stack()

if kind == "inline":
    # A new temporary folder finds the same stack.
    stack = upsert()
    stack.set_all_config(stack.history(show_secrets=True)[0].config)
    other = upsert()
    equal(stack.up().summary.resource_changes, {"same": 2})
    other = None
stack.set_config("broken", auto.ConfigValue("true"))
check.assertRaisesRegex(
    auto.InlineSourceRuntimeError if kind == "inline" else auto.RuntimeError, "broken on purpose", stack.up
)
stack.remove_config("broken")

equal(stack.refresh().summary.kind, "refresh")
history = stack.history(show_secrets=False)
equal(stack.history(page_size=1, page=len(history))[0].message, "first")
stack.import_stack(exported)
equal(plain(stack.outputs()), plain(up.outputs))
equal(stack.workspace.who_am_i().user, "ada")
equal(stack.workspace.stack().name, "dev")
equal(stack.preview_destroy().change_summary, {"delete": 2})
equal(stack.destroy().summary.resource_changes, {"delete": 2})
stack.workspace.remove_stack(name)
equal(stack.workspace.list_stacks(), [])
print("done")
