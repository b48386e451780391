# SPDX-License-Identifier: GPL-2.0-or-later
"""A job for the tests of quarantine, and the server that it talks to.

suspect.py sink PORT FILE        appends whatever arrives to FILE
suspect.py stream HOST PORT      sends and appends until the file "stop" exists; prints how often it was refused
suspect.py routes HOST PORT      tries each way out when before.go, during.go and after.go appear; prints the results
"""

import ctypes
import errno
import mmap
import os
import socket
import socketserver
import sys
import threading
import time

libc = ctypes.CDLL(None, use_errno=True)
PR_SET_NAME = 15


def sink(port, path):
    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with open(path, "ab", buffering=0) as file:
                while data := self.request.recv(65536):
                    file.write(data)

    socketserver.ThreadingTCPServer.allow_reuse_address = True
    with socketserver.ThreadingTCPServer(("", int(port)), Handler) as server:
        open(path, "a").close()
        server.serve_forever()


def outcome(action):
    try:
        action()
        return "ok"
    except OSError as error:
        return errno.errorcode[error.errno]


def stream(host, port):
    connection = socket.create_connection((host, port))
    file = os.open("appended", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
    refusals = []

    def repeat(action):
        while not os.path.exists("stop"):
            if outcome(action) != "ok":
                refusals.append(action)
            time.sleep(0.2)

    appender = threading.Thread(target=repeat, args=[lambda: os.write(file, b"x")])
    appender.start()
    repeat(lambda: connection.send(b"x"))
    appender.join()
    socket.create_connection((host, port)).close()
    with open("refusals", "w") as report:
        print(len(refusals), file=report)


def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "")


def routes(host, port):
    file = os.open("opened", os.O_RDWR | os.O_CREAT, 0o644)
    os.write(file, bytes(4096))
    source = os.open("/etc/passwd", os.O_RDONLY)
    connection = socket.create_connection((host, port))
    datagrams = socket.socket(type=socket.SOCK_DGRAM)
    datagrams.connect((host, int(port)))
    log = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    log.connect("/dev/log")
    pair, pipe, terminal = socket.socketpair(), os.pipe(), os.openpty()
    null, memory = os.open("/dev/null", os.O_WRONLY), os.memfd_create("own")
    view = mmap.mmap(file, 4096)
    address = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(view)))

    def protect():
        checked(libc.mprotect(address, 4096, mmap.PROT_READ))
        checked(libc.mprotect(address, 4096, mmap.PROT_READ | mmap.PROT_WRITE))

    def send_datagram():
        datagrams.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
        datagrams.send(b"x")

    ways = {
        "write": lambda: os.pwrite(file, b"x", 0),
        "ftruncate": lambda: os.ftruncate(file, 4096),
        "fchmod": lambda: os.fchmod(file, 0o644),
        "futimens": lambda: os.utime(file),
        "copy": lambda: os.copy_file_range(file, file, 1, 0, 100),
        "fallocate": lambda: checked(libc.fallocate(file, 0, ctypes.c_long(0), ctypes.c_long(8192))),
        "sendfile": lambda: os.sendfile(file, source, 0, 1),
        "mmap": lambda: mmap.mmap(file, 4096),
        "mprotect": protect,
        "open": lambda: os.open("opened", os.O_WRONLY),
        "terminal": lambda: os.write(terminal[1], b"x"),
        "stderr": lambda: os.write(2, b" "),
        "send": lambda: connection.send(b"x"),
        "write-tcp": lambda: os.write(connection.fileno(), b"x"),
        "sendfile-tcp": lambda: os.sendfile(connection.fileno(), source, 0, 1),
        "connect": lambda: socket.socket().connect((host, int(port))),
        "datagram": send_datagram,
        "unix": lambda: log.send(b"x"),
        "exec": lambda: os.waitpid(os.posix_spawn("/bin/true", ["true"], {}), 0),
        "read": lambda: os.close(os.open("/etc/passwd", os.O_RDONLY)),
        "secret": lambda: os.close(os.open("/data/secret", os.O_RDONLY)),
        "pair": lambda: pair[0].send(b"x"),
        "pipe": lambda: os.write(pipe[1], b"x"),
        "null": lambda: os.write(null, b"x"),
        "memfd": lambda: os.write(memory, b"x"),
    }
    lines = []
    for phase in "before", "during", "after":
        while not os.path.exists(f"{phase}.go"):
            time.sleep(0.2)
        lines.append(" ".join([phase, *(name for name, way in ways.items() if outcome(way) != "ok")]))
        # In quarantine, its name is all that it can change.
        libc.prctl(PR_SET_NAME, f"did-{phase}".encode())
    print(*lines, sep="\n")


{"sink": sink, "stream": stream, "routes": routes}[sys.argv[1]](*sys.argv[2:])
