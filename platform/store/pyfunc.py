"""The MLflow wrapper of a model. MLflow keeps a copy of this file with each model, in place of a pickle."""

from dataclasses import fields
from typing import Any

from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel, PythonModelContext
from pydantic import create_model

import arcsweep
from arcsweep.columns import Tree as Columns

# `arcsweep.trees.Tree`, in the form that MLflow derives the signature from.
_FIELDS: dict[str, Any] = {one.name: one.type for one in fields(Columns)}
Tree: Any = create_model("Tree", **_FIELDS)


class ParserModel(PythonModel):
    def load_context(self, context: PythonModelContext) -> None:
        self.model = arcsweep.load(context.artifacts["model"])

    def predict(self, context: PythonModelContext, model_input: list[list[str]], params: Any = None) -> list[Tree]:
        return [Tree.model_validate(tree, from_attributes=True) for tree in self.model.parse(model_input)]


set_model(ParserModel())
