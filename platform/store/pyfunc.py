"""The MLflow wrapper of a model. MLflow keeps a copy of this file with each model, in place of a pickle."""

from dataclasses import fields
from typing import Any

import pandas
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel, PythonModelContext
from pydantic import StrictStr, TypeAdapter, create_model

import arcsweep
from arcsweep.columns import Tree as Columns

# These two hold the columns of `arcsweep.columns.Tree`, in a form that MLflow can send as JSON.
_FIELDS: dict[str, Any] = {column.name: column.type for column in fields(Columns)}
Tree: Any = create_model("Tree", **_FIELDS)
TextTree: Any = create_model("TextTree", __base__=Tree, offsets=list[tuple[int, int]])

_TEXTS_OR_SENTENCES = TypeAdapter(list[StrictStr | list[str]])


def _items(given: Any) -> list[str | list[str]]:
    """Return the input as a list of raw texts and lists of words. A missing value becomes an empty text."""
    if isinstance(given, pandas.DataFrame | dict):
        columns = list(given)
        if "text" not in columns and len(columns) != 1:
            raise ValueError(f"a data frame needs a column `text`, or only one column. This has {columns}.")
        given = given["text" if "text" in columns else columns[0]]
    items = [given] if isinstance(given, str) else given
    return _TEXTS_OR_SENTENCES.validate_python("" if pandas.isna(item) is True else item for item in items)


class _Parsing:
    """The methods of `ParserModel`.

    They are kept apart because MLflow wraps a `predict` that a subclass of `PythonModel` defines, and then passes on
    only a data frame's first column.
    """

    def load_context(self, context: PythonModelContext) -> None:
        self.model = arcsweep.load(context.artifacts["model"])

    def predict(self, context: PythonModelContext, model_input: list[Any], params: Any = None) -> list[Any]:
        """Return a tree for each list of words, and a list of trees with offsets for each raw text."""
        items = _items(model_input)
        sentence_trees = iter(self.model.parse([item for item in items if not isinstance(item, str)]))
        text_trees = iter(self.model.parse_texts(item for item in items if isinstance(item, str)))
        predictions = []
        for item in items:
            if isinstance(item, str):
                predictions.append([TextTree.model_validate(tree, from_attributes=True) for tree in next(text_trees)])
            else:
                predictions.append(Tree.model_validate(next(sentence_trees), from_attributes=True))
        return predictions


class ParserModel(_Parsing, PythonModel):
    """An Arcsweep model as MLflow loads and serves it."""


set_model(ParserModel())
