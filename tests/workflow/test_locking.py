import errno
from unittest.mock import Mock

import pytest

from studies.locking import acquire_lock


def test_second_acquisition_exits(tmp_path):
    acquire_lock(tmp_path / "lock")
    with pytest.raises(SystemExit, match="already running"):
        acquire_lock(tmp_path / "lock")


def test_file_system_without_locks_only_warns(tmp_path, monkeypatch, capsys):
    acquire_lock(tmp_path / "lock")
    monkeypatch.setattr("fcntl.flock", Mock(side_effect=OSError(errno.ENOSYS, "")))
    acquire_lock(tmp_path / "lock")
    assert "no locks" in capsys.readouterr().err
