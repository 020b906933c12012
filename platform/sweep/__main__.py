"""`python -m platform.sweep`. Its options are defined in `spec/options.py`."""

from typing import Any

import typer

from platform.cli import new_app, reporting
from platform.sweep.spec.flags import with_options
from platform.sweep.spec.options import OPTION_GROUPS, Invocation
from platform.sweep.spec.request import Request

app = new_app()


@app.command()
@reporting
@with_options(OPTION_GROUPS)
def sweep(context: typer.Context, **options: Any) -> None:
    """Tune a parser and a mapper for each domain, test the winners, and register them in MLflow."""
    from platform.sweep.driver import drive  # Optuna loads slowly.

    invocation = Invocation(**{name: options.pop(name) for name in Invocation.model_fields})
    typed = _given_by(context, "COMMANDLINE", options)
    request = Request.given(typed, inherited=_given_by(context, "ENVIRONMENT", options))
    drive(invocation, request, typed)


def _given_by(context: typer.Context, source_name: str, options: dict[str, Any]) -> dict[str, Any]:
    """Return the options whose values came from one of Click's sources of parameters."""
    given = {}
    for name, value in options.items():
        source = context.get_parameter_source(name)
        if source and source.name == source_name:
            given[name] = value
    return given


if __name__ == "__main__":
    app()
