"""Turns the fields of pydantic models into the options of a Typer command, so that each option is defined once."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from inspect import Parameter, Signature
from typing import Annotated, Any, get_args, get_type_hints

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo


@dataclass(frozen=True)
class Flag:
    """How a field is given on the command line. It goes in the field's `Annotated` type.

    The option takes its default, and any bounds `ge` and `le`, from the field.
    """

    help: str
    # The flag, if it is not just the field's name with dashes.
    name: str | None = None
    envvar: str | None = None
    # The type of what the user types, if the field's validators turn it into another. The option then has no default.
    typed_as: Any = None

    def parameter(self, field_name: str, field: FieldInfo, field_type: Any) -> Parameter:
        """Return the parameter from which Typer makes the option."""
        lowest = _bound(field, "ge")
        highest = _bound(field, "le")
        names = [self.name] if self.name else []
        option = typer.Option(*names, help=self.help, envvar=self.envvar, min=lowest, max=highest)
        if self.typed_as:
            return _keyword(field_name, Annotated[self.typed_as | None, option], None)
        return _keyword(field_name, Annotated[field_type, option], field.default)


@dataclass(frozen=True)
class CommonFlag:
    """Marks a field as an option that several commands share, such as `HomeOption`."""

    option: Any

    @property
    def envvar(self) -> str | None:
        _, typer_option = get_args(self.option)
        variable: str | None = typer_option.envvar
        return variable

    def parameter(self, field_name: str, field: FieldInfo, field_type: Any) -> Parameter:
        """Return the parameter from which Typer makes the option."""
        return _keyword(field_name, self.option, field.default)


def with_options(groups: Iterable[type[BaseModel]]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Return a decorator that shows Typer a function `(context, **options)` as having an option for each field.

    Args:
        groups: Models in which every field has a `Flag` or a `CommonFlag`. `--help` lists them in this order.
    """
    parameters = [Parameter("context", Parameter.POSITIONAL_OR_KEYWORD, annotation=typer.Context)]
    for group in groups:
        bare_types = get_type_hints(group)
        for name, field in group.model_fields.items():
            parameters.append(_flag_of(field).parameter(name, field, bare_types[name]))

    def decorate(command: Any) -> Any:
        command.__signature__ = Signature(parameters)
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return decorate


def from_environment(groups: Iterable[type[BaseModel]]) -> dict[str, str]:
    """Return the values that environment variables give to the options of some models, by the options' names."""
    variables = {name: _flag_of(field).envvar for group in groups for name, field in group.model_fields.items()}
    return {name: os.environ[variable] for name, variable in variables.items() if variable and os.environ.get(variable)}


def _flag_of(field: FieldInfo) -> Flag | CommonFlag:
    (flag,) = (mark for mark in field.metadata if isinstance(mark, Flag | CommonFlag))
    return flag


def flag_name(model: type[BaseModel], field_name: str) -> str:
    """Return the flag that sets a field, such as `--from` for `parent`. Of a pair of flags, it is the first."""
    for mark in model.model_fields[field_name].metadata:
        if isinstance(mark, Flag) and mark.name:
            return mark.name.partition("/")[0]
    return "--" + field_name.replace("_", "-")


def _bound(field: FieldInfo, kind: str) -> Any:
    """Return the value that `Field(ge=...)` or `Field(le=...)` gave a field, or None."""
    return next((getattr(mark, kind) for mark in field.metadata if hasattr(mark, kind)), None)


def _keyword(name: str, annotation: Any, default: object) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, annotation=annotation, default=default)
