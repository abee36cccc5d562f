"""Runs the job in local mode, and has Spark read what gpw wrote. The argument is gpw."""

import datetime
import subprocess
import sys
import tempfile
from pathlib import Path

import convert
from pyspark import TaskContext
from pyspark.sql import SparkSession

KINDS = ["tram", "a/b=c: 100%", "it's 東京", None]
SOURCES, ROWS = 6, 500


def fail_once(rows: int) -> int:
    task = TaskContext.get()
    if task and task.partitionId() == 1 and task.attemptNumber() == 0:
        raise RuntimeError("this task fails on purpose, after its write")
    return rows


def check(gpw: str, folder: Path) -> None:
    expected = [(n, KINDS[n % 4], 2020 + n % 3, datetime.date(2020 + n % 3, 5, 6)) for n in range(SOURCES * ROWS)]
    sources, dataset = [str(folder / f"{number}.csv") for number in range(SOURCES)], str(folder / "stops")
    for number, source in enumerate(sources):
        lines = (f"{n},{kind or ''},{day},1.5,2.5\n" for n, kind, _, day in expected[number::SOURCES])
        Path(source).write_text("n,kind,opened,lon,lat\n" + "".join(lines), encoding="utf-8")
    flags = ["--partition-by", "kind", "--partition-by", "year:opened"]

    builder = SparkSession.Builder().master("local[2,2]").enableHiveSupport().config("spark.ui.enabled", "false")
    builder.config("spark.driver.extraJavaOptions", f"-Dderby.system.home={folder}")
    spark = builder.config("spark.sql.warehouse.dir", str(folder / "warehouse")).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    spark.sparkContext.addPyFile(convert.__file__)
    added = convert.appends(spark.sparkContext, sources, dataset, gpw, flags).map(fail_once).collect()
    assert added == [ROWS, 0, ROWS, ROWS, ROWS, ROWS], added

    spark.sql(subprocess.check_output([gpw, "inspect", dataset, "--ddl", "hive"], encoding="utf-8"))
    spark.sql("MSCK REPAIR TABLE stops")
    for frame in (spark.read.parquet(dataset), spark.table("stops")):
        rows = frame.selectExpr("n", "kind", "int(year)", "opened").orderBy("n").collect()
        assert [tuple(row) for row in rows] == expected, rows[:4]
        assert frame.where("bbox.xmin = 1.5 AND length(geometry) = 21").count() == len(expected)
    print(f"Spark {spark.version} read each of {len(expected):,} rows once")
    spark.stop()

    (folder / "sources.txt").write_text("\n".join(sources), encoding="utf-8")
    again = ["spark-submit", "--master", "local[2]", convert.__file__, "--gpw", gpw]
    said = subprocess.check_output([*again, folder / "sources.txt", dataset], stderr=subprocess.STDOUT, text=True)
    assert "Added 0 rows from 6 sources" in said, said


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        check(sys.argv[1], Path(temporary))
