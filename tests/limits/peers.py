"""Limits of a cluster, and of what listens for other programs."""

import socket
import subprocess

from limits.probing import CAPS, PRLIMIT, limit, padded, refusal, sparse
from support.cluster import free_ports
from support.control import Refused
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


@limit("`proxmox exec --input`", fixture="modelled", full=True)
def guest_input(modelled, size):
    """The guest is stopped, which is found only once the file has been taken."""
    if not hasattr(modelled, "site"):
        modelled.site = modelled(flags=["--only", "vm"])
    site = modelled.site
    file = sparse(site.paddock.scratch / "input", size)
    said = refusal(site.paddock, "proxmox", "exec", site.clone().vmid, "--input", file, "--", "cat")
    return None if "is stopped" in said else said
