# SPDX-License-Identifier: MIT
import os
from concurrent.futures import ProcessPoolExecutor

import pytest

from vpmulab.base import cache


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "ROOT", tmp_path)


def builder_of(key):
    """The id of the process that built the entry."""
    path = cache.entry("kind", [key], lambda out: (out / "pid").write_text(str(os.getpid())))
    return (path / "pid").read_text()


def in_new_processes(keys, at_once):
    with ProcessPoolExecutor(at_once) as pool:
        return list(pool.map(builder_of, keys))


def test_key_follows_content_and_not_place(tmp_path):
    files = [tmp_path / clone / "file" for clone in "abc"]
    for file, text in zip(files, ["same", "same", "other"]):
        file.parent.mkdir()
        file.write_text(text)
    first, second, third = (cache.digest([file]) for file in files)
    assert first == second != third


def test_interrupted_build_leaves_nothing_behind():
    def interrupted(out):
        (out / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cache.entry("kind", ["key"], interrupted)
    path = cache.entry("kind", ["key"], lambda out: (out / "whole").touch())
    assert [file.name for file in path.iterdir()] == ["whole"]


def test_concurrent_runs_build_once():
    assert len(set(in_new_processes(["key"] * 8, at_once=8))) == 1


def test_old_entries_go_unless_they_are_in_use(tmp_path):
    held = cache.entry("kind", ["held"], lambda out: None)
    for key in range(3 * cache.KEPT_PER_KIND):
        in_new_processes([str(key)], at_once=1)
    assert held.exists()
    assert len(list((tmp_path / "kind").iterdir())) == cache.KEPT_PER_KIND + 1
