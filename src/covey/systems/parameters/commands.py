"""`Commands` as a parameter: a queue for each run, applied when the run ends."""

from __future__ import annotations

from typing import TYPE_CHECKING

from covey.compiler.bindings import Binding
from covey.systems import commands
from covey.systems.parameters.base import Parameter

if TYPE_CHECKING:
    from covey.compiler.jit.loop import Loop


class CommandsParameter(Parameter):
    annotation = commands.Commands
    single = True

    def value(self, dt: float) -> commands.Commands:
        context = self.context
        context.doomed.clear()
        context.spawned.clear()
        return commands.begin(context.store, context.doomed, context.spawned, context.parallel)

    def finish(self, value: commands.Commands, failed: bool) -> None:
        self.context.spawned.clear()
        if failed:
            commands.abandon(value, self.context.store)
        else:
            commands.apply(value, self.context.store)

    def binding(self) -> Binding:
        return _CommandsBinding(self.name)


class _CommandsBinding(Binding):
    def argument(self, loop: Loop, at: int) -> str:
        from covey.systems.parameters.jit.commands import CommandsType

        return loop.handle(self.name, CommandsType(loop), "buffer")
