"""The disk cache of compiled kernels never returns stale or foreign code."""

import os
import resource
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow
IMPORT = "from echolyap._runtime.jit import compile_kernel\n"


def run_script(path, environment=None, **options):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(path.parent / "cache")} | (environment or {})
    return subprocess.check_output([sys.executable, path], text=True, env=environment, **options)


def test_edited_callee_is_recompiled(tmp_path):
    """Numba compares only the caller's file, by size and modification time."""
    script, callee = tmp_path / "caller.py", tmp_path / "callee.py"
    for own_value, imported_value in ((1, 1), (2, 1), (2, 3)):
        callee.write_text(f"{IMPORT}@compile_kernel\ndef get_imported(): return {imported_value}")
        script.write_text(
            f"{IMPORT}from callee import get_imported\n"
            f"@compile_kernel\ndef get_own(): return {own_value}\n"
            "@compile_kernel\ndef get_both(): return get_own(), get_imported()\n"
            "print(get_both())"
        )
        os.utime(script, (1e9, 1e9))
        output = run_script(script, {"PYTHONDONTWRITEBYTECODE": "1"})
        assert output.strip() == f"({own_value}, {imported_value})"


def test_corrupt_swapped_or_full_cache_only_costs_a_compile(tmp_path):
    script = tmp_path / "cached.py"
    script.write_text(
        f"{IMPORT}@compile_kernel\ndef halve(x): return x // 2\nprint(halve(5), halve(5.0))"
    )
    output = run_script(
        script, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    )
    assert output == "2 2.0\n"
    assert not list(tmp_path.rglob("*.nbc"))
    assert run_script(script) == "2 2.0\n"
    first, second = tmp_path.rglob("*.nbc")
    contents = first.read_bytes(), second.read_bytes()
    for corrupted in (contents[::-1], (contents[0][:500], b"")):
        first.write_bytes(corrupted[0])
        second.write_bytes(corrupted[1])
        assert run_script(script) == "2 2.0\n"


def test_each_processor_has_its_own_cache_entry(tmp_path):
    script = tmp_path / "cached.py"
    script.write_text(f"{IMPORT}@compile_kernel\ndef get_one(): return 1\nget_one()")
    for processor in ({}, {"NUMBA_CPU_NAME": "generic"}, {}):
        run_script(script, processor)
    assert len(list(tmp_path.rglob("*.nbc"))) == 2
