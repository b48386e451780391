# SPDX-License-Identifier: GPL-2.0-or-later
"""Calls that krsi-try doesn't make: those of a user who lies about who they are, and a portal's."""

import contextlib
import socket
import struct
import subprocess
import sys

SO_RCVBUFFORCE = 33


def borrow_source(port):
    """Sends a datagram that seems to come from the server's own address and port."""
    caller = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    caller.bind(("127.0.0.2", int(port)))
    source = struct.pack("i4s4x", 0, socket.inet_aton("127.0.0.1"))
    caller.sendmsg([b"x"], [(socket.IPPROTO_IP, 8, source)], 0, ("127.0.0.1", int(port)))


def broadcast(port):
    caller = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    caller.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
    caller.sendto(b"x", ("127.255.255.255", int(port)))


def checksum(data):
    total = sum(struct.unpack(f"!{len(data) // 2}H", data))
    while total >> 16:
        total = (total & 0xFFFF) + (total >> 16)
    return ~total & 0xFFFF


def claim(source, host, port, uid):
    """Sends a SYN that says it is from `uid`, and prints whether it is answered."""
    raw = socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_TCP)
    header = struct.pack("!HHIIBBHHH", 40000 + int(uid) % 1000, int(port), 1, 0, 8 << 4, 2, 1000, 0, 0)
    segment = header + struct.pack("!BBHII", 254, 12, 0x6B72, int(uid), 0)
    pseudo = socket.inet_aton(source) + socket.inet_aton(host) + struct.pack("!HH", 6, len(segment))
    raw.bind((source, 0))
    raw.connect((host, 0))
    raw.settimeout(3)
    raw.send(segment[:16] + struct.pack("!H", checksum(pseudo + segment)) + segment[18:])
    try:
        while raw.recv(100)[20:22] != struct.pack("!H", int(port)):
            pass
        print("answered")
    except TimeoutError:
        print("ignored")


def watch(port):
    """Prints whether the next SYN to a port says who sent it."""
    raw = socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_TCP)
    print("watching", flush=True)
    while (segment := raw.recv(100)[20:])[2:4] != struct.pack("!H", int(port)):
        pass
    print("named" if b"\xfe\x0c\x6b\x72" in segment[20:] else "nameless")


def listen_on_device(port):
    server = socket.create_server(("127.0.0.1", int(port)))
    server.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
    print("listening", flush=True)
    while True:
        server.accept()[0].close()


def send_while_plugged(count):
    """Sends a datagram from each of many sockets before loopback delivers any, and prints how many are lost."""
    server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    server.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 2**24)
    server.settimeout(3)
    subprocess.run("ip link set lo up && tc qdisc add dev lo root plug limit 10000000", shell=True, check=True)
    server.bind(("127.0.0.1", 0))
    for _ in range(int(count)):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as caller:
            caller.sendto(b"x", server.getsockname())
    subprocess.run("tc qdisc change dev lo root plug release_indefinite", shell=True, check=True)
    arrived = 0
    with contextlib.suppress(TimeoutError):
        while arrived < int(count):
            arrived += len(server.recv(1))
    print(int(count) - arrived)


def relay(port, host, far_port):
    """Passes on each caller's byte, as a portal's process for one user would."""
    server = socket.create_server(("127.0.0.1", int(port)))
    print("relaying", flush=True)
    while True:
        near = server.accept()[0]
        try:
            with socket.create_connection((host, int(far_port)), 3) as far:
                far.settimeout(60)
                far.send(near.recv(1))
                near.send(far.recv(1))
        except TimeoutError:
            pass
        near.close()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
