"""`cmake --install` and the .deb. tests/install/run tries them in clean roots."""

import os
import re
import stat

import pytest

from support.booted_host import booted
from support.folders import SHARE
from support.installing import BUILD, install, output_of, pack
from support.markdown import broken_links
from support.runner import PROGRAMS
from support.waiting import wait_for


def files_in(folder):
    """Each one's bytes, and whether it can be run."""
    files = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder): (path.read_bytes(), bool(path.stat().st_mode & stat.S_IXUSR)) for path in files}


def pages_in(prefix):
    documents = prefix / "share/doc/paddock"
    return [documents / "README.md", *documents.glob("docs/*.md")]


@pytest.mark.ordinary_user
def test_a_staged_install_runs_for_another_user_after_it_is_moved(paddock, scratch):
    install("/opt/my tools", scratch / "stage")
    prefix = (scratch / "stage/opt/my tools").rename(scratch / "moved here")

    assert os.listdir(prefix / "bin") == ["paddock"]
    assert set(PROGRAMS) <= set(os.listdir(prefix / "lib/paddock/bin"))
    assert files_in(prefix / "share/paddock") == files_in(SHARE)
    assert [path for path in prefix.rglob("*") if not path.resolve().is_relative_to(prefix)] == []
    assert not broken_links(pages_in(prefix))
    for program in (prefix / "lib/paddock/bin").iterdir():
        assert not re.search(r"\(R(UN)?PATH\)", output_of("readelf", "--dynamic", program)), program

    paddock.programs = prefix / "bin"
    run = paddock.run("starter", "reference", "cheat", flags=["--tasks", "late-fee"])
    assert {trial["entrant"]: trial["status"] for trial in run.trials} == {"reference": "passed", "cheat": "failed"}
    paddock("verify", expect=0)


def test_installing_again_drops_our_old_files_only_and_the_unit_is_sound(scratch):
    prefix = scratch / "100% mine"
    install(prefix.name, cwd=scratch)
    retired, others = prefix / "share/paddock/suites/starter/retired", prefix / "share/another"
    retired.touch()
    others.touch()
    install(prefix)

    assert (retired.exists(), others.exists()) == (False, True)
    unit = prefix / "share/systemd/user/paddock.service"
    environment = {"PATH": "/usr/bin", "XDG_RUNTIME_DIR": str(scratch), "MANPATH": str(prefix / "share/man")}
    output_of("systemd-analyze", "verify", "--user", "--recursive-errors=no", unit, env=environment)


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_shipped_program_is_hardened(program):
    path = BUILD / "bin" / program
    facts = output_of("readelf", "--wide", "--file-header", "--segments", "--dynamic", "--dyn-syms", path)

    assert re.search(r"\(FLAGS_1\) .* PIE\b", facts), "it loads at a fixed address"
    assert re.search(r"^ +GNU_RELRO ", facts, re.MULTILINE), "its relocations stay writable"
    assert re.search(r"\(FLAGS\) .*BIND_NOW", facts), "it binds lazily"
    assert re.search(r"^ +GNU_STACK .* RW  ", facts, re.MULTILINE), "its stack is executable"
    assert "TEXTREL" not in facts
    if "(NEEDED)" in facts:
        assert "__stack_chk_fail" in facts, "it has no stack protector"


def test_every_file_is_compiled_with_the_stack_protector():
    """A static program's symbols cannot show it, as the C library inside has a protector of its own."""
    commands = re.findall(r'^ *"command": (.*)', (BUILD / "compile_commands.json").read_text(), re.MULTILINE)
    assert any("paddock-guest.dir" in command for command in commands)
    last_flags = {tuple(re.findall(r" -f(?:no-)?stack-protector\S*", command)[-1:]) for command in commands}
    assert last_flags == {(" -fstack-protector-strong",)}


@pytest.mark.full
def test_the_package_names_what_it_needs_and_its_manual_has_no_broken_link(scratch):
    package = pack(scratch)

    needed = {entry.split()[0] for entry in output_of("dpkg-deb", "--field", package, "Depends").split(",")}
    assert {"bubblewrap", "python3", "libc6"} <= needed
    assert any(name.startswith("libcaf-core") for name in needed)
    assert not any(name.endswith("-dev") for name in needed)
    output_of("dpkg-deb", "--extract", package, scratch / "root")
    assert not broken_links(pages_in(scratch / "root/usr"))


@pytest.fixture
def host(scratch):
    handed = scratch / "handed"
    handed.mkdir()
    pack(handed)
    with booted(scratch / "host", handed) as host:
        yield host


@pytest.mark.full
@pytest.mark.needs_root
@pytest.mark.parametrize(
    ("admin", "systemctl", "unit"), [("root", "systemctl", "paddock@lab"), ("lab", "systemctl --user", "paddock")]
)
def test_the_packages_unit_starts_only_when_asked_outlives_a_power_cut_and_yields_to_a_cluster(
    host, admin, systemctl, unit
):
    def state():
        return host.run(f"{systemctl} is-active {unit}", admin).stdout.strip()

    def is_service():
        return host.json("paddock cluster status", "lab")["controller"]["service"]

    host.must("useradd --create-home --shell /bin/sh lab && loginctl enable-linger lab")
    host.must("dpkg --install /opt/paddock/*.deb && systemd-analyze verify --recursive-errors=no paddock@lab.service")
    wait_for(lambda: state() == "inactive", "the manager to know the unit")
    host.must(f"{systemctl} enable --now {unit}", admin)
    wait_for(is_service, "the service to take over")
    host.must("paddock run starter --tasks late-fee --agent reference --attempts 30 --jobs 1 --detach", "lab")
    host.cut_power()
    host.boot()
    wait_for(is_service, "the service to come back")
    wait_for(lambda: '"passed": 30,' in host.run("paddock status --json", "lab").stdout, "the run to end by itself")

    own_unit = host.json("paddock cluster init --listen 127.0.0.1", "lab")["unit"]
    host.must(f"{systemctl} restart {unit}", admin)
    assert state() == "inactive"
    host.must(f"systemctl --user is-active {own_unit}", "lab")
    wait_for(is_service, "the cluster's own service to take over")
