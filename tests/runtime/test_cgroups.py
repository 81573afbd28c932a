"""Memory limits of control groups, laid out as the kernel's cgroup and proc documentation describes."""

import pytest

from dagengine.runtime.cgroups import cgroup_limits

V1, V2 = "cgroup cgroup rw,memory", "cgroup2 cgroup2 rw,nsdelegate"
V1_LIMIT, UNLIMITED = "memory.limit_in_bytes", 9223372036854771712


@pytest.mark.parametrize(
    ("groups", "root", "kind", "files", "expected"),
    [
        ("0::/", "/", V2, {"memory.max": 500}, 500),
        ("0::/a.slice/b.scope", "/", V2, {"a.slice/b.scope/memory.max": 300, "other/memory.max": 1}, 300),
        ("0::/job/step/task", "/", V2, {"job/memory.max": 200, "job/step/task/memory.max": "max"}, 200),
        ("0::/a", "/", V2, {"a/memory.max": 900, "a/memory.high": 700}, 700),
        ("0::/a", "/", V2, {"a/memory.max": "max"}, None),
        ("5:cpu:/x\n4:memory:/slurm/job\n0::/y", "/", V1, {V1_LIMIT: UNLIMITED, f"slurm/{V1_LIMIT}": 400}, 400),
        ("4:memory:/docker/1/inner", "/docker/1", V1, {V1_LIMIT: 800, f"inner/{V1_LIMIT}": 600}, 600),
        ("4:memory:/elsewhere", "/docker/1", V1, {V1_LIMIT: 800}, 800),
    ],
)
def test_the_lowest_limit_from_the_own_group_up_is_found(tmp_path, groups, root, kind, files, expected):
    mount = tmp_path / "mount"
    for name, limit in files.items():
        (mount / name).parent.mkdir(parents=True, exist_ok=True)
        (mount / name).write_text(f"{limit}\n")
    (tmp_path / "cgroup").write_text(f"{groups}\n")
    mounts = f"22 1 8:1 / / rw - ext4 /dev/sda1 rw\n30 22 0:26 {root} {mount} rw,nosuid shared:4 - {kind}\n"
    (tmp_path / "mountinfo").write_text(mounts)
    assert min(cgroup_limits(tmp_path), default=None) == expected


def test_a_system_without_control_groups_has_no_limit(tmp_path):
    assert not list(cgroup_limits(tmp_path))
