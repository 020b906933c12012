"""`parse --address`, on workers that see neither the model nor the driver's files."""

import shutil
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from platform.bulk.record import RECORD

pytestmark = pytest.mark.cluster

FILES = 4


def process_on(node, title):
    """Ray titles a process by its actor, and by the method that it is running."""
    for one in node.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if title in " ".join(one.cmdline()):
                return one
    return None


def test_two_nodes_write_what_one_process_writes_though_a_worker_is_killed(
    cluster, bucket, parse_here, started, command, exported, drivers, sample, wait_for
):
    model = shutil.copytree(exported / "compact", drivers / "bulk-model")
    (folder := drivers / "bulk").mkdir()
    for number in range(FILES):
        rows = "".join(f'{row},"{" ".join(one.forms)}"\n' for row, one in enumerate(sample.corpus.train[number:]))
        (file := folder / f"part {number}%.csv").write_text("id,text\n" + rows)
        bucket.upload_file(file, f"bulk/in/{file.name}")
    options = "--model", model, "--input", "csv", "--id-column", "id", "--output", "csv"
    parse_here(folder, *options, "--out", drivers / "alone")

    line = "parse", *options, "s3://arcsweep/bulk/in", "--out", "s3://arcsweep/bulk/out"
    with started(*line, **cluster.environment) as job:
        first, second = cluster.workers
        wait_for(lambda: process_on(first, "(_ParsingWorker)") and process_on(second, "(_ParsingWorker)"))
        wait_for(
            lambda: process_on(first, "(_ParsingWorker)).submit") or process_on(second, "(_ParsingWorker)).submit")
        ).kill()
        assert job.wait(200) == 0
    written = {Path(one.key).name: one.get()["Body"].read() for one in bucket.objects.filter(Prefix="bulk/out/")}
    del written[RECORD]
    assert written == {path.name: path.read_bytes() for path in (drivers / "alone").glob("*.csv")}
    assert f"{FILES} of {FILES} files are done already" in command(*line, **cluster.environment).stderr


def test_a_replaced_object_is_parsed_again_and_its_corrected_output_is_kept(cluster, bucket, command, exported):
    name = "a::b " + "n" * 245
    options = "--model", exported / "compact", "--input", "text", "--out", "s3://arcsweep/again/out"
    bucket.put_object(Key=f"again/in/{name}", Body=b"One")
    command("parse", "s3://arcsweep/again/in", *options, **cluster.environment | {"RAY_ADDRESS": ""})
    (output,) = bucket.objects.filter(Prefix="again/out/a::b")
    output.put(Body=b"Corrected")
    bucket.put_object(Key=f"again/in/{name}", Body=b"Two")
    command("parse", "s3://arcsweep/again/in", *options, **cluster.environment)
    (copy,) = bucket.objects.filter(Prefix="again/out/.replaced/a::b")
    assert copy.get()["Body"].read() == b"Corrected"
    assert b"# text = Two" in output.get()["Body"].read()
