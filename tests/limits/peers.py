"""Limits of a cluster, and of what listens for other programs."""

import socket
import subprocess

from limits.probing import CAPS, PRLIMIT, limit, padded, refusal, sparse, write
from limits.table import KiB
from support.cluster import free_ports
from support.control import PROTOCOL, Refused, framed
from support.waiting import DEADLINE_SECONDS


def asked(cluster, request):
    if not hasattr(cluster, "address"):
        cluster.init()
        subprocess.run([PRLIMIT, *CAPS, f"--pid={cluster.controller.process.pid}"], check=True)
    try:
        cluster.ask(request)
    except Refused as refused:
        return str(refused)


@limit("`--lease`", fixture="cluster", says="a lease of")
def lease(cluster, ms):
    return asked(cluster, {1: {5: ms}})


@limit("A request for metrics", fixture="cluster")
def scrape_bytes(cluster, size):
    [port] = free_ports(1)
    assert asked(cluster, {1: {6: port}}) is None
    with socket.create_connection(("127.0.0.1", port), DEADLINE_SECONDS) as line:
        line.sendall(padded("GET /metrics HTTP/1.1\r\nx-padding: @\r\n\r\n", size).encode())
        answer = line.makefile().read()
    return None if answer.startswith("HTTP/1.1 200") else answer


@limit("A node's `--slots`", fixture="cluster")
def slots(cluster, count):
    assert asked(cluster, {1: {5: 180_000}}) is None
    try:
        cluster.add_node(f"of{count}x", slots=count)
    except Refused as refused:
        return str(refused)


@limit("A file that `--host` brings back", full=True)
def returned_bytes(paddock, size):
    """`ssh` is a stand-in that plays a server's answer, in parts of the size that a server sends."""
    parts, rest = divmod(size, 64 * KiB)
    ssh = f"""#!/usr/bin/python3
import sys
send = sys.stdout.buffer.write
send(b"paddock-remote {PROTOCOL} played\\n")
sys.stdout.flush()
sys.stdin.buffer.readline()
sys.stdin.buffer.read(1)  # The command has come.
for _ in range({parts}):
    send({framed({5: {2: b"x" * 64 * KiB}})!r})
send({framed({5: {2: b"x" * rest, 3: 1}}) + framed({6: 0})!r})
"""
    folder = write(paddock.scratch / "bin/ssh", ssh).parent
    (folder / "ssh").chmod(0o755)
    file = paddock.scratch / f"of{size}.jsonl"
    finished = paddock("report", "--host", "played.invalid", "--predictions", file, "--json", env={"PATH": str(folder)})
    if finished.status == 0:
        assert file.stat().st_size == size
        return None
    assert finished.status == 1 and finished.json["error"]["hint"] and not file.exists(), finished
    return finished.json["error"]["message"]


@limit("`proxmox exec --input`", fixture="modelled", full=True)
def guest_input(modelled, size):
    """The guest is stopped, which is found only once the file has been taken."""
    if not hasattr(modelled, "site"):
        modelled.site = modelled(flags=["--only", "vm"])
    site = modelled.site
    file = sparse(site.paddock.scratch / "input", size)
    said = refusal(site.paddock, "proxmox", "exec", site.clone().vmid, "--input", file, "--", "cat")
    return None if "is stopped" in said else said
