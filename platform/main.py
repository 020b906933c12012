"""The console script: `arcsweep sweep …` is `python -m platform.sweep …`, and so on."""

from platform import audit, data, evaluate, models, parse, report, trials, ui
from platform.cli import new_app
from platform.serve.__main__ import serve
from platform.sweep.__main__ import sweep

app = new_app("Sweep, compare and use dependency parsers.")
for command in (sweep, trials.trials, parse.parse, evaluate.evaluate, audit.audit, serve, report.report, ui.ui):
    app.command()(command)
app.add_typer(data.app, name="data")
app.add_typer(models.app, name="models")
