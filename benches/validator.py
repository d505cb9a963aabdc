#!/usr/bin/env python3
"""Compares a scan without policies with kubeconform: their speed, and the mistakes that they catch.

It needs `kubeconform` and `kubectl` on PATH, and a KUBECONFIG for a test API server, which gives
the schemas and says which manifests are wrong. The server gets only reads and dry runs.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import json_schemas
import workload
from timing import Command, measure, median

COUNT = 10_000
RUNS = 5


def compare_speed(scan: Command, validate: Command, folder: Path) -> None:
    repo, output = folder / "repo", folder / "report.json"
    workload.write(COUNT, repo, folder / "all.yaml")
    commands = {"kubeconform": [*validate, repo], "preadmit": [*scan, repo]}
    rounds = [[measure(it, output) for it in commands.values()] for _ in range(RUNS)]
    if json.loads(output.read_text())["summary"]["resources"] != COUNT:
        sys.exit("the scan did not read every resource")
    print(f"{COUNT} resources, {os.cpu_count()} cores")
    for name, runs in zip(commands, zip(*rounds, strict=True), strict=True):
        seconds, mebibytes = median(list(runs))
        print(f"{name:12}{seconds:7.2f} s {mebibytes:6.0f} MiB")


def output_of(command: Command) -> str:
    """Each of the programs exits with an error if it refuses an object."""
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def compare_verdicts(scan: Command, validate: Command, repo: Path) -> None:
    cases = repo / "cases"
    names = {str(it): json.loads(it.read_text())["metadata"]["name"] for it in cases.iterdir()}
    apply: Command = ["kubectl", "apply", "--server-side", "--dry-run=server", "--force-conflicts"]
    admitted = output_of([*apply, "--validate=strict", "--output=name", "--filename", cases])
    wrong = set(names.values()) - {line.partition("/")[2] for line in admitted.splitlines()}
    if not admitted:
        sys.exit("the API server admits nothing; it needs the cases' Namespaces and CRDs")

    resources = json.loads(output_of([*validate, cases]))["resources"]
    requests = json.loads(output_of([*scan, repo]))["admissions"]
    denials = (it for it in requests if (it["by"], it["verdict"]) == ("repository", "deny"))
    refused = {
        "kubeconform": {names[it["filename"]] for it in resources},
        "preadmit": {it["resource"]["name"] for it in denials} & set(names.values()),
    }
    print(f"the API server refuses {len(wrong)} of {len(names)} manifests")
    for name, own in refused.items():
        caught = len(own & wrong)
        print(f"{name:12}catches {caught} ({caught / len(wrong):.1%}), {len(own - wrong)} false")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--mistakes",
        type=Path,
        help="a repository with a folder `cases` of JSON files, whose objects differ in name",
    )
    parser.add_argument("--preadmit", default="target/release/preadmit")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        scan: Command = [args.preadmit, "scan", "--allow-empty", "--format", "json"]
        validate: Command = ["kubeconform", "-strict", "-n", str(os.cpu_count()), "-output", "json"]
        validate += ["-schema-location", json_schemas.write(folder / "schemas")]
        compare_speed(scan, validate, folder)
        if args.mistakes:
            compare_verdicts(scan, validate, args.mistakes.resolve())


if __name__ == "__main__":
    main()
