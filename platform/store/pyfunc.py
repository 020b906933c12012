"""The MLflow wrapper of a model. MLflow keeps a copy of this file with each model, in place of a pickle."""

from dataclasses import fields
from typing import Any

import pandas
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel, PythonModelContext
from pydantic import StrictStr, TypeAdapter, create_model

import arcsweep
from arcsweep.columns import Tree as Columns

# `arcsweep.columns.Tree`, in a form that MLflow can send as JSON.
_FIELDS: dict[str, Any] = {one.name: one.type for one in fields(Columns)}
Tree: Any = create_model("Tree", **_FIELDS)
TextTree: Any = create_model("TextTree", __base__=Tree, offsets=list[tuple[int, int]])
_ITEMS = TypeAdapter(list[StrictStr | list[str]])


def _items(given: Any) -> list[str | list[str]]:
    """A missing value is an empty text."""
    if isinstance(given, pandas.DataFrame | dict):
        if "text" not in (columns := list(given)) and len(columns) != 1:
            raise ValueError(f"a data frame needs a column `text`, or only one column. This has {columns}.")
        given = given["text" if "text" in columns else columns[0]]
    items = [given] if isinstance(given, str) else given
    return _ITEMS.validate_python("" if pandas.isna(item) is True else item for item in items)


class _Parsing:
    """MLflow wraps a `predict` that its own subclass defines, and then passes on only a data frame's first column."""

    def load_context(self, context: PythonModelContext) -> None:
        self.model = arcsweep.load(context.artifacts["model"])

    def predict(self, context: PythonModelContext, model_input: list[Any], params: Any = None) -> list[Any]:
        """A list of words gives a tree, and a raw text gives a list of trees with offsets."""
        items = _items(model_input)
        trees = iter(self.model.parse([item for item in items if not isinstance(item, str)]))
        texts = iter(self.model.parse_texts(item for item in items if isinstance(item, str)))
        return [
            [TextTree.model_validate(tree, from_attributes=True) for tree in next(texts)]
            if isinstance(item, str)
            else Tree.model_validate(next(trees), from_attributes=True)
            for item in items
        ]

    predict._is_pyfunc = True  # type: ignore[attr-defined]  # It checks its input itself.


class ParserModel(_Parsing, PythonModel):
    pass


set_model(ParserModel())
