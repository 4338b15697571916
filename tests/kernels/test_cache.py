import numba
import pytest

from fastlink_kernels.jit import kernel


def loaded():
    """Whether a kernel that is new to this process came from the cache."""

    @kernel
    def double(number):
        return 2 * number

    assert double(21) == 42
    return bool(double.stats.cache_hits)


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 0.5], ids=["empty", "overwritten"])
def test_a_damaged_file_is_compiled_again_and_replaced(ending, kept, tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert not loaded()
    [path] = tmp_path.rglob(f"*.{ending}")
    whole = path.read_bytes()
    at = int(kept * len(whole))
    path.write_bytes(whole[:at] + b"\xff" * 40 + whole[at + 40 :] if kept else b"")
    assert [loaded(), loaded()] == [False, True]


def test_a_cache_is_cold_until_it_holds_its_kernel(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    halve = kernel(lambda number: number // 2)
    assert halve._cache.is_cold
    assert halve(4) == 2 and not halve._cache.is_cold
