"""Requests against a container's memory limit."""

import pytest

from rarefit import _checks

GB = 10**9


@pytest.mark.parametrize(
    ("groups", "limits"),
    [
        ("0::/", {"memory.max": GB}),
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": GB, "memory.max": 9 * GB}),
        ("5:cpu:/c\n4:memory:/a\n0::/", {"memory/a/memory.limit_in_bytes": GB}),
        ("4:memory:/docker/unmounted", {"memory/memory.limit_in_bytes": GB}),
    ],
    ids=["v2", "v2 ancestor", "v1", "v1 mounted as the root"],
)
def test_a_cgroup_limit_is_kept_to(groups, limits, tmp_path, monkeypatch):
    monkeypatch.setattr(_checks, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(_checks, "_CGROUP_ROOT", tmp_path)
    _checks.check_memory(1.1 * GB, "This", "")  # no cgroups yet
    for name, text in (limits | {"own": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    _checks.check_memory(0.9 * GB, "This", "")
    with pytest.raises(MemoryError, match=r"1\.1 GB, but this process may use 1\.0 GB"):
        _checks.check_memory(1.1 * GB, "This", "")
