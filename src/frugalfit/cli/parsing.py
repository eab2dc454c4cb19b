"""What every command does with its options."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand, TyperOption

from frugalfit.cli.front import CommandLine
from frugalfit.cli.help import option_sections, usage_words, write_sections
from frugalfit.errors import InputError
from frugalfit.fronts import using


class StrictCommand(TyperCommand):
    """Refuses a second value for an option that takes one, where Typer would keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count > 1 and isinstance(option, TyperOption) and not (option.multiple or option.is_flag):
                raise InputError(f"{option.opts[0]} is given {count} times, but takes one value. Give it once.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        """Run the command, with messages that know which options it has."""
        with using(CommandLine({flag for parameter in self.params for flag in parameter.opts})):
            return super().invoke(ctx)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return usage_words(self)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        write_sections(option_sections(self, ctx), formatter)
