"""The tutorial's commands, run in order. A small synthetic treebank stands in for the one that it downloads."""

import json
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

TUTORIAL = (Path(__file__).parents[2] / "docs/start/tutorial.md").read_text()
BLOCKS = re.findall(r"```(sh|python)\n(.*?)```", TUTORIAL, re.DOTALL)
PRINTED_ADDRESS = "http://127.0.0.1:8000"


def test_the_commands_lead_from_a_treebank_to_a_served_model(
    sweep, listening, environment, inflecting, write_treebank, tmp_path
):
    data = tmp_path / "data"
    home = tmp_path / "home"
    (data / "UD_French-Sequoia").mkdir(parents=True)
    for split, sentences in vars(inflecting).items():
        write_treebank(data / f"UD_French-Sequoia/fr_sequoia-ud-{split}.conllu", sentences[:60])
    settings = {"cwd": tmp_path, "env": environment | {"ARCSWEEP_HOME": str(home)}, "encoding": "utf-8"}

    address = PRINTED_ADDRESS
    printed = []
    with ExitStack() as servers:
        for language, code in BLOCKS:
            words = shlex.split(code) if language == "sh" else []
            if words[:2] == ["arcsweep", "sweep"]:
                printed.append(sweep(*words[2:], "--data", data, "--home", home).stdout)
            elif words[:2] == ["arcsweep", "serve"]:
                address = servers.enter_context(listening(*words[1:], "--home", home)).url
            else:
                program = ["bash", "-e", "-o", "pipefail"] if language == "sh" else [sys.executable]
                line = [*program, "-c", code.replace(PRINTED_ADDRESS, address)]
                printed.append(subprocess.check_output(line, **settings))

    champion = "models:/French-Sequoia.general/1"
    assert champion in printed[0]
    assert json.loads(printed[-1])["model"] == champion
    assert (tmp_path / "report/index.html").exists()
    assert (tmp_path / "french-model/manifest.json").exists()
