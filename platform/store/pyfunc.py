"""The MLflow wrapper of a model. MLflow keeps a copy of this file with each model, in place of a pickle."""

from typing import Any

from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel, PythonModelContext
from pydantic import BaseModel

import arcsweep


class Tree(BaseModel):
    """`arcsweep.trees.Tree`, in the form that MLflow derives the signature from."""

    words: list[str]
    upos: list[str]
    xpos: list[str]
    heads: list[int]
    labels: list[str]
    confidence: list[float]
    vectors: list[str]


class ParserModel(PythonModel):
    def load_context(self, context: PythonModelContext) -> None:
        self.model = arcsweep.load(context.artifacts["model"])

    def predict(self, context: PythonModelContext, model_input: list[list[str]], params: Any = None) -> list[Tree]:
        return [Tree.model_validate(tree, from_attributes=True) for tree in self.model.parse(model_input)]


set_model(ParserModel())
