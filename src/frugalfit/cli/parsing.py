"""What every command checks of its options."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand, TyperOption

from frugalfit.errors import InputError


class StrictCommand(TyperCommand):
    """Refuses a second value for an option that takes one, where Typer would keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count > 1 and isinstance(option, TyperOption) and not (option.multiple or option.is_flag):
                raise InputError(f"{option.opts[0]} is given {count} times, but takes one value. Give it once.")
        return super().parse_args(ctx, args)
