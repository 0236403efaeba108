"""Thread counts on processors with two kinds of core, which are played by files and a script."""

import os
from types import SimpleNamespace

import pytest

from spine_tui.process import cores


@pytest.fixture(autouse=True)
def _ten_cores(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(10), raising=False)
    monkeypatch.setattr(cores.psutil, "cpu_count", lambda logical: 10)
    monkeypatch.setattr(cores, "_CONTAINER_QUOTA", tmp_path / "cpu.max")
    monkeypatch.setattr(cores, "_DEVICES", tmp_path)


@pytest.mark.parametrize(
    ("script", "threads"),
    [('[ "$2" = hw.perflevel0.physicalcpu ] && echo 4', 4), ("echo unknown oid >&2; exit 1", 10)],
)
def test_a_mac_uses_its_performance_cores(tmp_path, monkeypatch, script, threads):
    (tmp_path / "sysctl").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "sysctl").chmod(0o755)
    monkeypatch.setattr(cores, "_SYSCTL", tmp_path / "sysctl")
    monkeypatch.setattr(cores, "sys", SimpleNamespace(platform="darwin"))
    assert cores.usable_cores() == threads


def test_intels_performance_cores_count_once_each_and_a_quota_still_holds(tmp_path, monkeypatch):
    monkeypatch.setattr(cores, "sys", SimpleNamespace(platform="linux"))
    assert cores.usable_cores() == 10
    files = {"cpu_core/cpus": "0-3,6"}
    for number, siblings in {0: "0-1", 1: "0-1", 2: "2-3", 3: "2-3", 6: "6"}.items():
        files[f"system/cpu/cpu{number}/topology/thread_siblings_list"] = siblings
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert cores.usable_cores() == 3
    (tmp_path / "cpu.max").write_text("150000 100000\n")
    assert cores.usable_cores() == 2
