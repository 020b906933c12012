"""What all commands share."""

import pytest
import typer
from typer.testing import CliRunner

from platform.cli import new_app

app = new_app()


@app.command()
def show(
    words: list[str] = typer.Argument(None),  # noqa: B008
    name: str = "",
    tag: list[str] = typer.Option(None),  # noqa: B008
    loud: bool = False,
):
    print(name)


@pytest.mark.parametrize(
    ("line", "is_refused"),
    [
        ("--name a --name b", True),
        ("--name=a --loud --name b", True),
        ("--name a --name=a", False),
        ("--tag a --tag b --loud --loud", False),
        ("--tag --name --name a", False),
        ("--name a -- --name b", False),
    ],
)
def test_only_two_different_values_of_a_single_option_are_refused(line, is_refused):
    result = CliRunner().invoke(app, line)
    assert result.exit_code == (2 if is_refused else 0)
    assert ("--name takes one value, but was given 2" in result.output) == is_refused
