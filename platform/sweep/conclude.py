"""Chooses each domain's model on dev, tests it and its baselines, and registers it."""

import logging
import tempfile
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from arcsweep import conllu
from arcsweep.calibration import fit_calibration
from arcsweep.corpora import SOURCE
from arcsweep.errors import InputError
from arcsweep.family import Arcs, find_family
from arcsweep.model import Manifest, Model, parse_tagged, trees_of
from arcsweep.scoring import Convention, Tally, bootstrap, holm, pool, tally
from arcsweep.treebank import NO_HEAD, Treebank
from platform.registry import ALIASES, CHAMPION, Registry, uri_of
from platform.sweep.journal import Result
from platform.sweep.plan import Plan
from platform.sweep.prepare import Prepared
from platform.sweep.runner import Runner
from platform.sweep.runs import Runs
from platform.sweep.search import best
from trainables.parser import PARSER_FOLDER

log = logging.getLogger(__name__)


@dataclass
class Conclusion:
    plan: Plan
    runner: Runner
    prepared: Prepared
    registry: Registry
    runs: Runs
    folder: Path
    _pairs: list[tuple[Tally, Tally]] = field(default_factory=list)  # Each domain's test tallies, mapped and unmapped.

    def reach(self) -> dict[str, Any]:
        """The part of the sweep's result that describes its models."""
        reports = {domain: self._report(domain) for domain in self.plan.inputs.dev}
        source = reports.pop(SOURCE, None)
        raw = {domain: report["p_value"] for domain, report in reports.items() if report["p_value"] is not None}
        for domain, corrected in holm(raw).items():
            reports[domain]["p_value"] = corrected
        average: dict[str, Any] = {}
        for part in ("dev", "test", "unmapped_test"):
            scores = [report[part] for report in reports.values()]
            average[part] = (
                {name: fmean(one[name] for one in scores) for name in ("uas", "las")} if all(scores) else None
            )
        sides = [pool(side) for side in zip(*self._pairs, strict=True)]
        pooled = asdict(bootstrap(sides[0], sides[1])) if sides else None
        self._discard_losing_mappers()
        return {"domains": reports, "source": source, "average": average, "pooled": pooled}

    @property
    def _complete(self) -> list[Result]:
        return [result for result in self.runner.journal.latest.values() if result.complete]

    def _report(self, domain: str) -> dict[str, Any]:
        winner = best(self._complete, domain)
        model = self._model(winner, domain)
        report: dict[str, Any] = {
            "model": None,
            "family": winner.job.family,
            "promoted": False,
            "config": model.manifest.config,
        }
        report |= {
            "dev": winner.scores[domain],
            "test": None,
            "unmapped_test": None,
            "p_value": None,
            "run": self.runs.ids[winner.job.key],
        }
        if domain in self.plan.inputs.corpus.test and not self.plan.settings.request.no_test:
            report |= self._test(winner, model, domain)
            model.manifest.scores["test"] = report["test"]
        if domain == SOURCE:
            return report
        for alias, family in ALIASES.items():
            if candidates := [result for result in self._complete if family in (None, result.job.family)]:
                result = best(candidates, domain)
                candidate = model if result is winner else self._model(result, domain)
                version = self.registry.register(self._calibrated(candidate), self.runs.ids[result.job.key])
                promoted = not self.plan.settings.request.gold_tags and self._challenge(candidate, version, alias)
                if alias == CHAMPION:
                    report |= {"model": uri_of(version), "promoted": promoted}
        return report

    def _model(self, result: Result, domain: str) -> Model:
        job, inputs = result.job, self.plan.inputs
        with tempfile.TemporaryDirectory() as scratch:
            self.runner.restore(result, Path(scratch))
            parser = find_family(job.family).load(Path(scratch, PARSER_FOLDER), inputs.vectors)
        config: dict[str, Any] = {job.stage: job.config, "gold_tags": self.plan.settings.request.gold_tags}
        if job.parser:
            config |= {"parser": self.runner.journal.latest[job.parser].job.config, "thresholds": job.thresholds}
        manifest = Manifest(
            family=job.family,
            config=config,
            corpus=inputs.corpus.name,
            domain=domain,
            synthetic=inputs.corpus.synthetic,
            data=self.plan.settings.data,
            licences=inputs.corpus.licences,
            scores={"dev": result.scores[domain]},
        )
        return Model(manifest, inputs.vectors, self.prepared.tokeniser, self.prepared.tagger, parser)

    def _calibrated(self, model: Model) -> Model:
        """Fitted on the domain's dev sentences, from words alone."""
        dev = self.plan.inputs.dev[model.manifest.domain]
        (_, arcs), annotated = parse_tagged(model.parser, model.tagger.tag(dev, model.vectors)), dev.heads != NO_HEAD
        line = fit_calibration(arcs.confidence[annotated], (arcs.heads == dev.heads)[annotated])
        return replace(model, manifest=model.manifest.model_copy(update={"calibration": line}))

    def _rivals(self, winner: Result, domain: str) -> dict[str, Result]:
        """The best on dev of each mapping method, on the winner's parser."""
        methods: dict[str, list[Result]] = {}
        for result in self._complete:
            if result.job.parser and (result.job.parser, result.job.thresholds) == (
                winner.job.parser,
                winner.job.thresholds,
            ):
                methods.setdefault(result.job.config["method"], []).append(result)
        return {method: best(methods[method], domain) for method in sorted(methods)}

    def _test(self, winner: Result, model: Model, domain: str) -> dict[str, Any]:
        sentences = self.plan.inputs.corpus.test[domain]
        gold = conllu.to_treebank(sentences)
        tagged = gold if self.plan.settings.request.gold_tags else model.tagger.tag(gold, model.vectors)

        def predict(system: Model, name: str) -> tuple[Treebank, Arcs, Path]:
            parsed, arcs = parse_tagged(system.parser, tagged)
            path = self.folder / "predictions" / f"{name}.conllu"
            path.parent.mkdir(exist_ok=True)
            path.write_text(
                "".join(map(str, map(conllu.annotate, sentences, trees_of(parsed, arcs)))), encoding="utf-8"
            )
            return parsed, arcs, path

        parsed, arcs, path = predict(model, domain)
        mapped = tally(gold, parsed)
        report: dict[str, Any] = {
            "test": mapped.scores(),
            "test_conll18": tally(gold, parsed, Convention.CONLL18).scores(),
            "predictions": str(path),
        }
        report |= {"test_sentences": len(gold), "unseen_types": self._unseen_types(gold, arcs)}
        if winner.job.parser:
            unmapped = tally(
                gold,
                predict(self._model(self.runner.journal.latest[winner.job.parser], domain), f"{domain}.unmapped")[0],
            )
            comparison = bootstrap(mapped, unmapped)
            if domain != SOURCE:
                self._pairs.append((mapped, unmapped))
            methods = {
                method: {
                    "dev": rival.scores[domain],
                    "test": tally(gold, predict(self._model(rival, domain), f"{domain}.{method}")[0]).scores(),
                }
                for method, rival in self._rivals(winner, domain).items()
            }
            report |= {
                "unmapped_test": unmapped.scores(),
                "p_value": comparison.p_value,
                "bootstrap": asdict(comparison),
                "methods": methods,
            }
        return report

    def _unseen_types(self, gold: Treebank, arcs: Arcs) -> dict[str, float]:
        """The percentage of the test vocabulary that training lacks, and that still has no vector of its own."""
        key = self.plan.inputs.vectors.key
        sources = dict(zip(map(key, gold.forms.tolist()), arcs.sources.tolist(), strict=True))
        unseen = sources.keys() - set(map(key, self.plan.inputs.train.forms.values))
        return {
            "before": 100 * len(unseen) / len(sources),
            "after": 100 * sum(sources[word] == "unknown" for word in unseen) / len(sources),
        }

    def _challenge(self, model: Model, version: ModelVersion, alias: str) -> bool:
        """Move the alias if the model beats its holder on this sweep's dev data, from words alone."""
        holder, dev = self.registry.holder(version.name, alias), self.plan.inputs.dev[model.manifest.domain]
        if holder and str(holder.version) == str(version.version):
            return True
        try:
            if holder:
                ours, theirs = (tally(dev, one.analyse(dev)[0]).scores() for one in (model, self.registry.load(holder)))
                if (ours["uas"], ours["las"]) <= (theirs["uas"], theirs["las"]):
                    return False
        except (InputError, MlflowException) as error:
            log.warning(
                "%s@%s stays where it is, because its model could not be scored: %s", version.name, alias, error
            )
            return False
        self.registry.promote(version, alias)
        return True

    def _discard_losing_mappers(self) -> None:
        """A mapper that is nowhere the best of its method can never be chosen, even if the sweep is extended."""
        mappers = [result for result in self._complete if result.job.parser]
        groups = {(result.job.parser, result.job.thresholds): result for result in mappers}
        kept = {
            rival.job.key
            for one in groups.values()
            for domain in self.plan.inputs.dev
            for rival in self._rivals(one, domain).values()
        }
        for result in mappers:
            if result.job.key not in kept:
                self.runner.discard(result)
