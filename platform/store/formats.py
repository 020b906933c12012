"""The versions of a sweep's settings and jobs, and the steps that bring an older record up to the present one.

The journal stores these records, and MLflow keeps copies of them. Both are upgraded here, as plain JSON values, before
they are validated. To change the format, raise `FORMAT`, add a step, and add a home to `tests/stored`.
"""

from collections.abc import Callable
from typing import Any

from arcsweep.family import family_names, find_family
from arcsweep.files.hashes import digest
from search_spaces.catalogue import catalogue

FORMAT = 9

JsonObject = dict[str, Any]
UpgradeStep = Callable[[JsonObject], JsonObject]


def upgraded_entry(entry: JsonObject) -> JsonObject:
    """Return a line of the journal in the present format.

    Raises:
        ValueError: A newer release wrote it.
    """
    version = entry["format"]
    if version > FORMAT:
        raise ValueError(f"its format is {version}, and this release reads {FORMAT}. Upgrade Arcsweep.")
    if "settings" in entry:
        return {"format": FORMAT, "settings": upgraded_settings(entry["settings"], version)}
    kind = "decision" if "decision" in entry else "result"
    return {"format": FORMAT, kind: entry[kind] | {"job": upgraded_job(entry[kind]["job"], version)}}


def upgraded_settings(settings: JsonObject, version: int) -> JsonObject:
    """Return the settings of a sweep that were stored in format `version`, so that it goes on as it began."""
    settings = _take_steps(_SETTINGS_STEPS, settings, version)
    refit = [upgraded_job(job, version) for job in settings.get("refit", [])]
    return _add_later_space_keys(settings | {"refit": refit})


def upgraded_job(job: JsonObject, version: int) -> JsonObject:
    """Return a job that was stored in format `version`, with the key and the training that it had then."""
    return _add_later_config_keys(_take_steps(_JOB_STEPS, job, version))


def _take_steps(steps: list[tuple[int, UpgradeStep]], record: JsonObject, version: int) -> JsonObject:
    for leads_to, step in steps:
        if version < leads_to:
            record = step(record)
    return record


def _with_options(settings: JsonObject, **options: object) -> JsonObject:
    """Fill in what a sweep did before these options were recorded. A value that was recorded stays."""
    return settings | {"request": options | settings.get("request", {})}


def _choose_by_uas_without_morphology(settings: JsonObject) -> JsonObject:
    return _with_options(settings, metric="uas", no_morphology=True)


def _use_no_folds(settings: JsonObject) -> JsonObject:
    return _with_options(settings, folds=1)


def _lack_text_hash_and_fast_trials(settings: JsonObject) -> JsonObject:
    """Say that the sweep hashed its text after tokenising it, and kept the files of only its most accurate trials.

    A sweep that records either fact itself keeps its own value.
    """
    return {"hashes_text_as_read": False, "keeps_fast_trials": False} | settings


def _hold_out_single_sentences(settings: JsonObject) -> JsonObject:
    return _with_options(settings, holds_out="sentence")


def _read_unlabelled_files_as_text(settings: JsonObject) -> JsonObject:
    return _with_options(settings, unlabelled_input="text")


def _lack_licences(settings: JsonObject) -> JsonObject:
    return {"licences": None} | settings


def _ask_no_lead_and_lack_sizes(settings: JsonObject) -> JsonObject:
    """A sweep that was resumed has logged both facts itself, and keeps its own values."""
    return {"lead": 0, "measures_sizes": False} | settings


def _count_only_trials(settings: JsonObject) -> JsonObject:
    """Say that the sweep had no budget of work and no ensemble, and that no search would now repeat its choices."""
    return {"cores": settings.get("batch", 1), "work": None, "combines": False, "replays": False} | settings


def _train_on_the_corpus_as_it_is(settings: JsonObject) -> JsonObject:
    """Say that an English corpus brought no lexicon, and that the taggers saw no sentence in another style."""
    return {"taggers_restyle": False} | _with_options(settings, irregular_forms=False)


def _train_on_a_sample_alone(settings: JsonObject) -> JsonObject:
    """Say that a treebank's training file was taken as it is, however small beside its test file."""
    return _with_options(settings, detects_samples=False)


def _borrow_nothing(settings: JsonObject) -> JsonObject:
    return _with_options(settings, borrow="none")


def _replace_portion_by_dataset(job: JsonObject) -> JsonObject:
    """Turn the flat `portion` into a dataset, and store the key, which was computed each time from the job."""
    if "portion" not in job:  # A resumed sweep logs its settings anew, but its run keeps the tag of its first format.
        return job
    job = _without_nulls(job)
    portion = _without_nulls(job.pop("portion"))
    trees = {}
    if "sentences" in portion:
        trees = {"sentences": portion["sentences"], "subset": portion["subset"]}
    elif "teacher" in portion:
        trees = {"teacher": portion["teacher"]}
    encoder = portion.get("encoder")
    dataset = {"trees": trees, "vectors": portion["vectors"], "encoder": encoder, "tagger": None if encoder else 0}
    key = digest({name: value for name, value in job.items() if name != "until"})
    return job | {"dataset": dataset, "key": key}


def _use_no_parent_related_trees_or_fold(job: JsonObject) -> JsonObject:
    return job | {"dataset": {"parent": None, "also": None, "fold": None} | job["dataset"]}


def _add_later_config_keys(job: JsonObject) -> JsonObject:
    """Give a parser's config the keys that its family has gained since, with the values that train it as before.

    A family may gain a key in any format, since it may be another package's.
    """
    if job["stage"] != "parser" or job["family"] not in family_names():
        return job
    return job | {"config": find_family(job["family"]).config_type.upgraded(job["config"])}


def _add_later_space_keys(settings: JsonObject) -> JsonObject:
    """Do the same for each system's section of the search space."""
    systems = catalogue().by_section
    sections = dict(settings.get("sections", {}))
    for name, section in sections.items():
        if name in systems and isinstance(section, dict):
            sections[name] = find_family(systems[name].family).config_type.upgraded(section)
    return settings | {"sections": sections}


def _without_nulls(record: JsonObject) -> JsonObject:
    return {name: value for name, value in record.items() if value is not None}


# Each step, after the format that it leads to.
_SETTINGS_STEPS: list[tuple[int, UpgradeStep]] = [
    (4, _choose_by_uas_without_morphology),
    (5, _use_no_folds),
    (5, _lack_text_hash_and_fast_trials),
    (6, _hold_out_single_sentences),
    (6, _read_unlabelled_files_as_text),
    (6, _lack_licences),
    (7, _ask_no_lead_and_lack_sizes),
    (7, _count_only_trials),
    (8, _train_on_the_corpus_as_it_is),
    (9, _train_on_a_sample_alone),
    (9, _borrow_nothing),
]
_JOB_STEPS: list[tuple[int, UpgradeStep]] = [
    (3, _replace_portion_by_dataset),
    (5, _use_no_parent_related_trees_or_fold),
]
