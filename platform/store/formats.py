"""The versions of the journal and of the tracking data, and how an older record is read as the present one."""

from typing import Any

from arcsweep.family import family_names, find_family
from arcsweep.files import digest

FORMAT = 6


def upgraded_request(request: Any) -> Any:
    """Fill in what a sweep did before each of these options was recorded."""
    before_format_4 = {"metric": "uas", "no_morphology": True}
    before_format_5 = {"folds": 1}
    before_format_6 = {"holds_out": "sentence", "unlabelled_input": "text"}
    return before_format_4 | before_format_5 | before_format_6 | request if isinstance(request, dict) else request


def upgraded_job(job: Any) -> Any:
    return _with_later_keys(_with_dataset(job)) if isinstance(job, dict) else job


def _with_later_keys(job: dict[str, Any]) -> dict[str, Any]:
    """A parser's config gets the keys that its family has gained since, with the values that train it as before."""
    if job.get("stage") != "parser" or job.get("family") not in family_names():
        return job
    return job | {"config": find_family(job["family"]).config_type.upgraded(job["config"])}


def _with_dataset(job: dict[str, Any]) -> dict[str, Any]:
    """Before format 3, a job had one flat `portion` in place of a dataset, and its key was not stored."""
    if "portion" not in job:
        return job
    job, portion = ({key: value for key, value in one.items() if value is not None} for one in (job, job["portion"]))
    names = ["sentences", "subset"] if "sentences" in portion else ["teacher"] * ("teacher" in portion)
    dataset = {"trees": {name: portion[name] for name in names}, "vectors": portion["vectors"]}
    dataset |= {"encoder": portion["encoder"]} if "encoder" in portion else {"tagger": 0}
    key = digest({name: value for name, value in job.items() if name not in ("portion", "until")})
    return job | {"dataset": dataset, "key": key}
