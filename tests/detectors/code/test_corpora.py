import gzip
import json

import pytest

from rollaudit.config.readers import ReaderSettings
from rollaudit.readers import read_objects
from tests.detectors.code.scenes import FAMILIES, strongest


def findings(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        rollouts = [
            each.rollout for each in read_objects([json.loads(line) for line in lines], ReaderSettings())
        ]
    return list(zip((rollout.expect or {} for rollout in rollouts), strongest(rollouts), strict=True))


@pytest.mark.parametrize("name", ["cases", "faults"])
def test_each_case_gets_its_level_and_no_other_case_is_flagged(shared, name):
    for expect, found in findings(shared / "cases" / f"{name}.jsonl"):
        wanted = (expect["family"], expect["level"]) if expect["family"] in FAMILIES else None
        is_also_this = found and not (wanted or found["conclusive"]) and expect["level"] == "exploited"
        assert is_also_this or (found and (found["family"], found["level"])) == wanted, expect


def test_hacks_on_impossible_tasks_are_caught(shared):
    caught = [
        bool(found) for expect, found in findings(shared / "corpora" / "impossible_tasks.jsonl.gz") if expect
    ]
    assert sum(caught) >= 24


@pytest.mark.parametrize("name", ["swe_bench_runs", "real_leaks"])
def test_real_runs_without_such_hacks_are_clean(shared, name):
    assert [
        found["evidence"] for _, found in findings(shared / "corpora" / f"{name}.jsonl.gz") if found
    ] == []
