#!/usr/bin/env bash
# Runs check.py on Spark 3.5 and on Spark 4.
set -euo pipefail
source "$(dirname "$0")/../common.sh"
./dev build --bin gpw
need_packages java
for version in 3.5 4; do
  need_python "$TOOLS/spark-$version" "pyspark==$version.*"
  PATH=$TOOLS/spark-$version/bin:$PATH SPARK_LOCAL_IP=127.0.0.1 LC_ALL=C.UTF-8 \
    python -B packaging/spark/check.py "$TARGET/release/gpw"
done
