"""Names the one mapper that a sweep's exhibits show at work."""

from dashboards.names import list_in_words, mapping_name
from dashboards.report.blocks import Note
from dashboards.report.records import ReportedSweep, TrialRun


def exhibited_model(sweep: ReportedSweep) -> str:
    """Return a phrase for the model, with its article."""
    trial = _exhibited_trial(sweep)
    if not trial:
        return "one parser with its mapper"
    return f"the {sweep.system_title(trial.params['system'])} with {mapping_name(trial.params['method'])}"


def exhibited_note(sweep: ReportedSweep) -> Note:
    """Return sentences that name the model, and say whether it won anything."""
    text = f"This shows {exhibited_model(sweep)}"
    trial = _exhibited_trial(sweep)
    if not trial:
        return Note(f"{text}, which may have won no domain.")
    text += f" (trial {trial.key[:6]}), beside the same parser unmapped."
    won = [domain for domain, winner in sweep.winners.items() if winner.key == trial.key]
    if won:
        return Note(f"{text} It won {list_in_words(won)}.")
    return Note(f"{text} It won no domain, so it is not a model to ship.")


def _exhibited_trial(sweep: ReportedSweep) -> TrialRun | None:
    """Return the mapper's trial, or None if a user has deleted its run."""
    return sweep.complete_trials.get(sweep.exhibits.get("key", ""))
