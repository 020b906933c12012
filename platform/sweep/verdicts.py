"""What each domain's winner scores, beside the systems that it is compared with."""

from dataclasses import asdict, dataclass, field, replace
from statistics import fmean
from typing import Any

import numpy as np

from arcsweep.breakdown import breakdown
from arcsweep.corpora import SOURCE
from arcsweep.scoring import Convention, Tally, bootstrap, holm, pool, spread
from platform.sweep.choice import Choice, best
from platform.sweep.examiner import Examiner, Prediction
from platform.sweep.journal import Result

METRICS = ("uas", "las")
# What a winner with a mapper is compared with, and the key of that comparison over all domains pooled.
RIVALS = {"unmapped": "pooled", "best_unmapped": "pooled_best_unmapped", "shared": "pooled_shared"}


@dataclass(frozen=True)
class Verdicts:
    choice: Choice
    examiner: Examiner
    folder: str = ""  # Within `predictions`, with its slash.
    _tallies: dict[str, dict[str, Tally]] = field(default_factory=dict)  # Of each domain's `winner` and rivals.

    def reach(self) -> dict[str, Any]:
        """The part of the sweep's result that describes the winners."""
        reports = {domain: self._report(domain) for domain in self.choice.plan.inputs.dev}
        source = reports.pop(SOURCE, None)
        raw = {domain: report["p_value"] for domain, report in reports.items() if report["p_value"] is not None}
        for domain, corrected in holm(raw).items():
            reports[domain]["p_value"] = corrected
        outcome: dict[str, Any] = {"domains": reports, "source": source}
        # In averages and pools, a winner that has no mapper stands for its own rivals, and so gains nothing.
        outcome["average"] = average = {}
        for split in ("dev", "test"):
            own, bare = ([report[part] for report in reports.values()] for part in (split, f"unmapped_{split}"))
            average[split] = _mean(own)
            average[f"unmapped_{split}"] = (
                _mean([a or b for a, b in zip(bare, own, strict=True)]) if any(bare) else None
            )
        tested = [tallies for domain, tallies in self._tallies.items() if domain != SOURCE]
        for rival, key in RIVALS.items():
            outcome[key] = None
            if any(rival in tallies for tallies in tested):
                ours, theirs = (pool([one.get(name, one["winner"]) for one in tested]) for name in ("winner", rival))
                outcome[key] = asdict(bootstrap(ours, theirs))
        return outcome

    def gain_over(self, other: "Verdicts") -> dict[str, float] | None:
        """On test, over all domains pooled. Both have been reached."""
        if not (domains := [domain for domain in other._tallies if domain != SOURCE]):
            return None
        ours, theirs = (pool([one._tallies[domain]["winner"] for domain in domains]) for one in (self, other))
        return asdict(bootstrap(ours, theirs))

    def _report(self, domain: str) -> dict[str, Any]:
        winner = best(self.choice.candidates, [domain])
        rivals = self._rivals(winner, domain)
        report: dict[str, Any] = dict.fromkeys(["model", "test", "unmapped_test", "p_value"])
        report |= {"family": winner.job.family, "promoted": False, "key": winner.job.key, "dev": winner.scores[domain]}
        report["config"] = self.examiner.model(winner).manifest.config
        report["unmapped_dev"] = rivals["unmapped"].scores[domain] if rivals else None
        report["rivals"] = {name: {"key": rival.job.key, "dev": rival.scores[domain]} for name, rival in rivals.items()}
        if self.examiner.may_test(domain):
            self._test(winner, rivals, domain, report)
        if len(runs := [winner, *self._refits(winner)]) > 1:
            report["repeats"] = self._spread(runs, domain)
        return report

    def _rivals(self, winner: Result, domain: str) -> dict[str, Result]:
        """All are chosen on dev. `shared` is the one parser and mapper that would serve all domains best."""
        if not winner.job.parser:
            return {}
        rivals = {"unmapped": self.choice.parser_of(winner)}
        if bare := [result for result in self.choice.candidates if not result.job.parser]:
            rivals["best_unmapped"] = best(bare, [domain])
        if len(domains := self.choice.plan.inputs.corpus.domains) > 1 and not self.choice.plan.refit:
            rivals["shared"] = best([result for result in self.choice.candidates if result.job.parser], domains)
        return rivals | self.choice.methods(winner, [domain])

    def _predict(self, result: Result, domain: str, name: str) -> Prediction:
        return self.examiner.predict(result, domain, self.choice.plan.inputs.corpus.test[domain], self.folder + name)

    def _test(self, winner: Result, rivals: dict[str, Result], domain: str, report: dict[str, Any]) -> None:
        won, training = self._predict(winner, domain, domain), self.examiner.prepared[winner.job.portion].data.train
        self._tallies[domain] = tallies = {"winner": (ours := won.tally())}
        report |= {"test": ours.scores(), "test_conll18": won.tally(Convention.CONLL18).scores()}
        report |= {"predictions": str(won.path), "test_sentences": len(won.gold)}
        shares = breakdown(training, won.gold, won.parsed)
        report["breakdown"] = {name: {"words": share.words, "uas": share.uas} for name, share in shares.items()}

        key = self.choice.plan.inputs.vectors(winner.job.portion).key
        seen = set(map(key, training.forms.values))
        sources = dict(zip(map(key, won.gold.forms.tolist()), won.arcs.sources.tolist(), strict=True))
        unseen = [source for word, source in sources.items() if word not in seen]
        rates = {"before": len(unseen), "after": unseen.count("unknown")}
        report["unseen_types"] = {when: 100 * count / len(sources) for when, count in rates.items()}
        has_unseen = np.add.reduceat(won.gold.forms.map(lambda form: key(form) not in seen), won.gold.starts[:-1]) > 0
        report["unseen_sentences"] = {"count": int(has_unseen.sum()), "uas": _uas_of(ours, has_unseen)}

        for name, rival in rivals.items():
            tallies[name] = theirs = self._predict(rival, domain, f"{domain}.{name}").tally()
            report["rivals"][name]["test"] = theirs.scores()
            if name in RIVALS:
                report["rivals"][name]["bootstrap"] = comparison = asdict(bootstrap(ours, theirs))
            if name == "unmapped":
                report |= {"unmapped_test": theirs.scores(), "p_value": comparison["p_value"]}
                report["unseen_sentences"]["unmapped_uas"] = _uas_of(theirs, has_unseen)

    def _refits(self, winner: Result) -> list[Result]:
        found = (self.choice.journal.latest.get(jobs[-1].key) for jobs in self.choice.repeats(winner))
        return [result for result in found if result and result.complete]

    def _spread(self, runs: list[Result], domain: str) -> dict[str, Any]:
        """The mean and standard deviation over a winner's seeds, its own among them."""
        series: dict[str, list[dict[str, float]]] = {"dev": [run.scores[domain] for run in runs]}
        for run in runs if self.examiner.may_test(domain) else []:
            name = f"seeds/{domain}.{run.job.seed}"
            mapped = self._predict(run, domain, name).tally().scores()
            series.setdefault("test", []).append(mapped)
            if run.job.parser:
                bare = self._predict(self.choice.parser_of(run), domain, f"{name}.unmapped").tally().scores()
                series.setdefault("test_gain", []).append({metric: mapped[metric] - bare[metric] for metric in METRICS})
        return {"seeds": len(runs)} | {
            part: {metric: spread([one[metric] for one in scores]) for metric in METRICS}
            for part, scores in series.items()
        }


def transition_verdicts(choice: Choice, examiner: Examiner) -> dict[str, Any]:
    """Beside biaffine parsers, the transition parsers get verdicts too: `untaught`, as in the papers, and `taught`."""
    teacher, text = choice.plan.teacher, choice.plan.inputs.unlabelled
    taught = choice.among(lambda job: bool(job.portion.teacher))
    before, after = Verdicts(choice.untaught, examiner, "untaught/"), Verdicts(taught, examiner, "taught/")
    found = {"untaught": before.reach()} if before.choice.candidates else {}
    if taught.candidates and teacher and text:
        found["taught"] = after.reach()
        found["taught"] |= {"model_labelled": examiner.model_labelled(teacher, text), "gain": after.gain_over(before)}
    return found


def _mean(scores: list[Any]) -> dict[str, float] | None:
    return {metric: fmean(one[metric] for one in scores) for metric in METRICS} if all(scores) else None


def _uas_of(tally: Tally, sentences: Any) -> float:
    return replace(tally, words=tally.words * sentences, attached=tally.attached * sentences).scores()["uas"]
