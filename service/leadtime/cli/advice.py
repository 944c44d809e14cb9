"""The service's advice, respelt with the command line's own options."""

import json
import re

import click

_MEMBER = re.compile(r'`"(\w+)": ("[^"`]*"|\[[^`]*\])`')
_NAME = re.compile(r"`(frequency|timezone|through|aggregate|known_future|static)`")
_PARAMETER = re.compile(r"\b(date_order|decimal|sheet|header_row|encoding|missing|type)=")


def as_options(message: str) -> str:
    """`"time": ["Date", "Hour"]` becomes `--time Date,Hour`, if the running command has that option."""
    context = click.get_current_context(silent=True)
    options = {name for each in context.command.params for name in each.opts} if context else set()

    def option(name: str) -> str | None:
        return spelt if (spelt := "--" + name.replace("_", "-")) in options else None

    def member(match: re.Match[str]) -> str:
        try:
            value = json.loads(match[2])
        except ValueError:
            return match[0]
        words = [value] if isinstance(value, str) else value
        is_plain = all(isinstance(word, str) and re.fullmatch(r"[\w./-]+", word) for word in words)
        return f"`{option(match[1])} {','.join(words)}`" if option(match[1]) and is_plain else match[0]

    message = _NAME.sub(lambda match: f"`{option(match[1]) or match[1]}`", _MEMBER.sub(member, message))
    return _PARAMETER.sub(lambda match: f"{option(match[1]) or match[1]}=", message)
