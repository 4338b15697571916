"""What a release offered keeps working. A line may be added to surface.txt, and never changed or removed."""

import inspect
from pathlib import Path

import fastlink
from fastlink.cli import make_parser


def of_function(name, function):
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        position = "" if parameter.kind == parameter.KEYWORD_ONLY else f" at {place}"
        yield f"{name}({parameter.name}){position}" + (
            " required" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        )


def python_surface():
    for name in fastlink.__all__:
        value = getattr(fastlink, name)
        yield name
        if inspect.isfunction(value):
            yield from of_function(name, value)
        elif inspect.isclass(value) and issubclass(value, Exception):
            yield f"{name} is a {value.__base__.__name__}"
    run = fastlink.load(Path(__file__).parent / "1.0" / "link")
    yield from (f"Run.{name}" for name in dir(run) if not name.startswith("_"))
    yield from of_function("Run.save", run.save)


def command_surface():
    [commands] = make_parser()._subparsers._group_actions
    for name, parser in commands.choices.items():
        arguments = [action.metavar for action in parser._actions if not action.option_strings]
        yield " ".join(["fastlink", name, *arguments])
        for action in parser._actions[1:]:
            for flag in action.option_strings:
                yield from (f"fastlink {name} {flag} {choice}".strip() for choice in action.choices or [""])


def test_the_public_names_and_options_are_those_listed():
    listed = (Path(__file__).parent / "surface.txt").read_text().splitlines()
    assert {*python_surface(), *command_surface()} == set(listed)
