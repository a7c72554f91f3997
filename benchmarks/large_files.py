"""Peak memory and time of commands on large files, and the start-up of `unsee --help`.

python benchmarks/large_files.py [ROWS] [project] [repair]

For `project`, the default of 5,000,000 rows makes a Parquet file of 4 GB, and needs 9 GB in the
temporary folder. `repair` gets a CSV file of people.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

N_COLUMNS = 100
GROUP_ROWS = 50_000


def write_table(path, n_rows):
    rng = np.random.default_rng(0)
    shift, writer = rng.normal(size=(2, N_COLUMNS, 1)) / 5, None
    for _ in range(n_rows // GROUP_ROWS):
        group = rng.integers(2, size=GROUP_ROWS)
        label = (rng.random(GROUP_ROWS) < 0.3 + 0.3 * group).astype(int)
        X = rng.standard_normal((N_COLUMNS, GROUP_ROWS)) + shift[0] * group + shift[1] * label
        table = pa.table({f"x{i}": x for i, x in enumerate(X)} | {"group": group, "label": label})
        writer = writer or parquet.ParquetWriter(path, table.schema, use_dictionary=False)
        writer.write_table(table)
    writer.close()


def write_people(path, n_rows):
    """Seven columns of numbers and seven of categories, all of which tell a little of the group."""
    rng = np.random.default_rng(0)
    with path.open("wb") as stream:
        for start in range(0, n_rows, GROUP_ROWS):
            group, common = rng.integers(2, size=GROUP_ROWS), rng.normal(size=GROUP_ROWS)
            Z = rng.normal(0.4 * group + common / 2, 1, (14, GROUP_ROWS))
            columns = {f"x{i}": np.exp(3 + Z[i] / 2).round(i % 3) for i in range(7)}
            names = np.array([f"category {code}" for code in range(12)])
            columns |= {f"c{i}": names[(2 * Z[i] % 12).astype(int)] for i in range(7, 14)}
            table = pa.table(columns | {"group": group, "label": (Z[0] + Z[8] > 1).astype(int)})
            csv.write_csv(table, stream, csv.WriteOptions(include_header=not start))


def run(*arguments):
    """The seconds and the peak gigabytes of one Python process."""
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([sys.executable, *map(str, arguments)], **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {arguments}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def measure(command, n_rows):
    write, extension, options = COMMANDS[command]
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, f"in.{extension}"), Path(folder, f"out.{extension}")
        write(source, n_rows)
        seconds, peak = run(
            "-m", "unsee", command, source, "--hide", "group", *options, "--out", out
        )
        size = source.stat().st_size / 1e9
    print(
        f"{command}, {n_rows:,} rows, {size:.1f} GB: {seconds:.0f} s, peak {peak:.2f} GB",
        flush=True,
    )
    return seconds


COMMANDS = {
    "project": (write_table, "parquet", ["--keep", "label"]),
    "repair": (write_people, "csv", ["--target", "label", "--jobs", "1"]),
}

if __name__ == "__main__":
    ours = min(run("-m", "unsee", "--help")[0] for _ in range(5))
    theirs = min(run("-c", "import sklearn.linear_model")[0] for _ in range(5))
    print(f"--help over importing sklearn.linear_model: {ours:.2f} / {theirs:.2f} s")
    n_rows = int(sys.argv[1]) if sys.argv[1:] else 5_000_000
    for command in sys.argv[2:] or COMMANDS:
        small, large = measure(command, n_rows // 10), measure(command, n_rows)
        print(f"Ten times the rows take {large / small:.1f} times as long")
