"""Converts many sources into one dataset, with one run of gpw on an executor for each.

spark-submit convert.py sources.txt s3://bucket/roads --partition-by h3:3
"""

import argparse
import hashlib
import json
import subprocess
from collections.abc import Sequence
from pathlib import Path

from pyspark import RDD, SparkContext


def append(source: str, dataset: str, gpw: str, flags: Sequence[str]) -> int:
    """Adds a source's rows and counts them. By its batch id, a task that Spark repeats adds nothing."""
    # A hash keeps a token in the source's address out of the dataset's record.
    batch = hashlib.sha256(source.encode()).hexdigest()[:32]
    command = [gpw, "convert", "--append", "--batch-id", batch, "--json", *flags, "--", source, dataset]
    run = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    if run.returncode != 0:
        raise RuntimeError(run.stderr or run.stdout)
    return int(json.loads(run.stdout)["rows_written"])


def appends(spark: SparkContext, sources: Sequence[str], dataset: str, gpw: str, flags: Sequence[str]) -> "RDD[int]":
    """One task for each source, on as many threads as Spark gives a task."""
    if not any(flag.startswith("--threads") for flag in flags):
        flags = [*flags, "--threads", spark.getConf().get("spark.task.cpus", "1")]
    return spark.parallelize(sources, len(sources)).map(lambda source: append(source, dataset, gpw, flags))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gpw", default="gpw", help="the program, as the executors find it")
    parser.add_argument("sources", type=Path, help="a text file with one path or URL on each line")
    parser.add_argument("dataset", help="an s3:// address, or a folder that all executors share")
    parser.add_argument("flags", nargs=argparse.REMAINDER, help="any options of gpw convert")
    given = parser.parse_args()
    sources = [line.strip() for line in given.sources.read_text(encoding="utf-8-sig").splitlines() if line.strip()]
    if not sources:
        parser.error(f"{given.sources} lists no source")
    with SparkContext(appName="GeoParquet Writer") as spark:
        rows = appends(spark, sources, given.dataset, given.gpw, given.flags).sum()
    print(f"Added {rows:,} rows from {len(sources):,} sources to {given.dataset}")


if __name__ == "__main__":
    main()
