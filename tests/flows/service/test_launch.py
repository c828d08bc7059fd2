import os
import socket
from types import SimpleNamespace

import pytest

from decon_flows.service.launch import configure_prefect, database_settings


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, "127.0.0.1,localhost,::1"),
        ({"NO_PROXY": ".lab,localhost"}, ".lab,localhost,127.0.0.1,::1"),
        ({"no_proxy": "*"}, "*"),
    ],
)
def test_loopback_is_exempt_from_a_proxy(monkeypatch, given, expected):
    monkeypatch.setattr(os, "environ", {"http_proxy": "http://127.0.0.1:1", **given})
    configure_prefect()
    assert os.environ["no_proxy"] == expected


@pytest.mark.parametrize(("kind", "is_shared"), [("nfs4", True), ("lustre", True), ("ext4", False)])
def test_hosts_that_share_a_home_share_no_database(monkeypatch, tmp_path, kind, is_shared):
    disks = [(str(tmp_path), kind), ("/", "xfs")]
    mounts = [SimpleNamespace(mountpoint=place, fstype=kind) for place, kind in disks]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: mounts)
    settings = database_settings(tmp_path / ".prefect")
    assert [socket.gethostname() in url for url in settings.values()] == [True] * is_shared
