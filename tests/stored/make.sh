#!/usr/bin/env bash
# Writes format-N.tar.xz: a home with seven small sweeps, models from them, and their parses. Never replace an archive.
#
#     ./run tests/stored/make.sh N
set -euo pipefail
archive=$(realpath "$(dirname "$0")")/format-$1.tar.xz
[ ! -e "$archive" ]
tests=$(dirname "$(dirname "$archive")")
cd "$(mktemp -d)"
trap 'rm -r "$PWD"' EXIT
export ARCSWEEP_HOME=$PWD/home XZ_OPT=-9
unset ARCSWEEP_DATA ARCSWEEP_STORAGE MLFLOW_TRACKING_URI RAY_ADDRESS
cat >space.yaml <<END
tagger: {hidden: 16, feature_dim: 8, epochs: 1}
parser: {hidden: 16, tag_dim: 4, projection: 8, fixed_vectors: true, spelling: true, beam: 2, epochs: 2}
mapper: {hidden: 8, iterations: 10, l2: [0.1, 10]}
baselines: []
lowrank: {steps: 1}
compact: {word_dim: 16, lstm: 16, layers: 1, arc_dim: 16, label_dim: 16, epochs: 2}
END
python -m platform.sweep --corpus sample --domain email --search grid --space space.yaml --trials 1 --name stored
python -c 'from arcsweep.corpora.sample import sample_corpus as c
for one in c().test["email"][:12]: print(*one.forms, end=". ")' >text.txt
keep() {
    python -m platform.models export --alias "$1" --out "$2"
    python -m platform.parse --model "$2" --input text text.txt >"$2.conllu"
}
for alias in best-mapper fastest keeps-arcs; do
    keep $alias $alias
done

PYTHONPATH=$tests python -c 'import conftest, json, pathlib
from arcsweep.corpora.sample import sample_corpus as c
for name, sentences in {"inflected.txt": c().train[:100], "held-out.txt": c().train[100:130]}.items():
    pathlib.Path(name).write_text("".join(map(str, conftest.inflected(sentences))))
print("biaffine:", json.dumps(conftest.write_encoder(pathlib.Path("encoder"))))' >>space.yaml
rev text.txt >raw.txt
options=(--corpus sample --domain email --search grid --space space.yaml)
echo "{train: inflected.txt, language: en, domains: {email: {dev: held-out.txt, test: held-out.txt}}}" >inflected.yaml
inflected=(--corpus inflected.yaml --vectors none "${options[@]:2}")
python -m platform.sweep "${inflected[@]}" --task biaffine --corpus-name encoded --name encoded
keep champion biaffine
printf '%s\tlisted\tNOUN\nC++\n' "$(cut -d ' ' -f 2 text.txt)" >lexicon.tsv
for task in compact transition; do
    python -m platform.sweep "${inflected[@]}" --lexicon lexicon.tsv --task $task --corpus-name $task --name $task
    keep champion $task
done
python -m platform.sweep "${options[@]}" --task parser --unlabelled raw.txt --corpus-name taught --name taught
python -m platform.parse --model keeps-arcs --input text raw.txt | grep -v '^# parsed' >related.txt
python -m platform.sweep "${inflected[@]}" --task transition --trials 1 --from transition --also related.txt --folds 2 \
    --corpus-name tuned --name tuned
keep champion tuned
echo "compact: {word_dim: 16, lstm: [12, 16, 20], layers: 1, arc_dim: 16, label_dim: 16, epochs: 2}" >three.yaml
python -m platform.sweep --corpus inflected.yaml --vectors none --space three.yaml --task compact --folds 2 --time-budget 10m \
    --corpus-name timed --name timed
keep champion timed
mkdir parts
python "$tests/stored/make_parts.py"
for model in parts/*; do
    python -m platform.parse --model "$model" --input text text.txt >"$model.conllu"
done
rm -r home/cache encoder
tar --create --xz --owner 0 --group 0 --file "$archive" .
