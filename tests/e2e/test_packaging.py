"""What CMake and the Debian package install, and the Compose files as far as no engine is needed."""

import gzip
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from compose import PLAIN, SHARDED, compose_environment, compose_program
from servers import MAYFLY
from test_deploy_up import Up

BUILD = Path(MAYFLY).parent


def run(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


def files_in(directory):
    return {path.relative_to(directory) for path in directory.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    directory = tmp_path_factory.mktemp("prefix")
    run("cmake", "--build", BUILD, "--target", "descriptions")
    run("cmake", "--install", BUILD, "--prefix", directory)
    return directory


def test_the_package_holds_what_cmake_installs_and_its_tool_starts_a_cluster(prefix, tmp_path, servers):
    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("this system cannot make Debian packages")
    run("cpack", "-B", tmp_path, "-D", "CPACK_DEBIAN_COMPRESSION_TYPE=gzip", cwd=BUILD)
    [package] = tmp_path.glob("mayfly_*.deb")
    needs = run("dpkg-deb", "--field", package, "Depends")
    assert all(name in needs for name in ["libuv1", "libhiredis", "libssl", "lua-cjson", "lua-bitop"])
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    assert files_in(tmp_path / "root/usr") == files_in(prefix)

    with Up(
        tmp_path, "--port", servers.free_ports(3)[0], program=[tmp_path / "root/usr/bin/mayfly", "up"]
    ) as up:
        pid = up.wait_for(r"primary .*pid (\d+)")[1]
        assert Path(f"/proc/{pid}/exe").resolve() == tmp_path / "root/usr/bin/mayfly-server"
        up.process.terminate()
        up.assert_ends_cleanly(0)


def test_the_manual_pages_name_every_subcommand_option_and_setting(prefix):
    def page(name):
        return gzip.decompress((prefix / "share/man" / name).read_bytes()).decode().replace("\\-", "-")

    tool = prefix / "bin/mayfly"
    subcommands = re.findall(r"^  ([a-z-]+) ", run(tool, "--help"), re.MULTILINE)
    assert {"up", "drill"} < set(subcommands)
    for subcommand in subcommands:
        assert f".SH {subcommand.upper()}\n" in page("man1/mayfly.1.gz")
        for option in re.findall(r"^ +(?:-., )?(--\S+)", run(tool, subcommand, "--help"), re.MULTILINE):
            assert re.search(rf"^\.TP\n\.B (-., )?{option}\b", page("man1/mayfly.1.gz"), re.MULTILINE)
    settings = re.findall(r"^  --(\S+)", run(MAYFLY, "--help"), re.MULTILINE)
    assert re.findall(r"\\fB(\S+)\\fR", page("man5/mayfly.conf.5.gz")) == settings
    assert "Usage: mayfly-server" in page("man1/mayfly-server.1.gz")


def test_the_sample_config_shows_the_true_defaults(prefix, tmp_path, servers):
    sample = (prefix / "share/mayfly/mayfly.conf").read_text().replace("/var/lib/mayfly", str(tmp_path))
    uncommented, count = re.subn(r"^#(?=\w)", "", sample, flags=re.MULTILINE)
    assert count > 50
    (tmp_path / "all.conf").write_text(uncommented)
    configured, plain = (
        servers.mayfly(*file).client().config_get() for file in ([str(tmp_path / "all.conf")], [])
    )
    assert {name for name in plain if plain[name] != configured[name]} == {"port", "dir"}


def test_systemd_finds_the_unit_sound_and_well_confined(prefix, tmp_path):
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd is not installed")
    unit = tmp_path / "mayfly.service"
    text = (prefix / "lib/systemd/system/mayfly.service").read_text()
    unit.write_text(text.replace("ExecStart=", f"ExecStart={prefix}/bin/"))
    assert "mayfly.service" not in run(
        "systemd-analyze", "verify", "--man=no", unit, stderr=subprocess.STDOUT
    )
    run("systemd-analyze", "security", "--offline=yes", "--threshold=20", unit)


@pytest.mark.parametrize(("file", "nodes"), [(PLAIN, 3), (SHARDED, 6)], ids=["plain", "sharded"])
def test_a_compose_file_is_valid_and_publishes_only_on_loopback(file, nodes):
    text = run(
        *compose_program(), "--profile", "prometheus", "config", cwd=file.parent, env=compose_environment()
    )
    # Compose 1 prints each mapping as one line, and its successors as several.
    hosts = re.findall(r"- (\S*?):?\d+:\d+/tcp", text) + re.findall(r"host_ip: (\S+)", text)
    assert len(hosts) == len(re.findall(r"/tcp|published: \"", text)) > nodes
    assert set(hosts) == {"127.0.0.1"}
    assert text.count("allkeys-adaptive") >= len(re.findall("^    mem_limit:", text, re.MULTILINE)) == nodes
