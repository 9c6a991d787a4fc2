# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Stand-ins for a bad network and for bad peers, on loopback."""

import contextlib
import socket
import threading


def endpoint(address):
    host, port = address.rsplit(":", 1)
    return host, int(port)


class Server:
    """Calls serve(connection) in a thread for each connection, within a `with` block."""

    def __init__(self, serve):
        self.serve = serve
        self.socket = socket.create_server(("127.0.0.1", 0))
        self.address = "127.0.0.1:%d" % self.socket.getsockname()[1]
        self.connections = []

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        for each in [self.socket, *self.connections]:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                connection = self.socket.accept()[0]
                self.connections.append(connection)
                threading.Thread(target=self._serve, args=[connection], daemon=True).start()

    def _serve(self, connection):
        with contextlib.suppress(OSError):
            self.serve(connection)


class Proxy(Server):
    """Passes connections on to `target`. alter(bytes) may change what comes back from it."""

    def __init__(self, target, alter=lambda data: data):
        super().__init__(self._relay)
        self.target, self.alter = target, alter
        self.alter_requests = bytes
        self.passing = threading.Event()
        self.passing.set()
        self.seen = bytearray()

    @contextlib.contextmanager
    def partitioned(self):
        """Nothing gets through, and nobody is told."""
        self.passing.clear()
        try:
            yield
        finally:
            self.passing.set()

    def _pump(self, source, sink, alter):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                self.passing.wait()
                self.seen += data
                sink.sendall(alter(data))
        self.passing.wait()
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def _relay(self, near):
        with near, socket.create_connection(endpoint(self.target)) as far:
            for each in near, far:
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._pump, args=[near, far, self.alter_requests],
                             daemon=True).start()
            self._pump(far, near, self.alter)
