"""Stands where a simulator's testbench would: it offers softrnic as byte streams, with no TCP.

As a program, it joins its stdin and stdout to the Unix socket that its argument names.
"""
import contextlib
import os
import re
import socket
import sys
import threading

LOOPBACK = "127.0.0.1"


def spawn(function, *args):
    def quietly():
        with contextlib.suppress(OSError):
            function(*args)

    threading.Thread(target=quietly, daemon=True).start()


def copy(read, sink):
    with contextlib.suppress(OSError):
        while data := read(65536):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


class Testbench(contextlib.ExitStack):
    """Takes orders at `control`, and streams at `wire` and `wire_port`. It logs the orders."""

    def __init__(self, agent_port, directory):
        super().__init__()
        self.agent_port, self.log = agent_port, []
        self.control, self.wire = (os.path.join(directory, name) for name in ("control", "wire"))
        self.device_port = self.dialling = None
        self.reword = str
        self.serve(socket.create_server(self.control, family=socket.AF_UNIX), self.session)
        self.serve(socket.create_server(self.wire, family=socket.AF_UNIX), self.stream)
        self.wire_port = self.serve(socket.create_server((LOOPBACK, 0)), self.stream)[1]

    def serve(self, listener, function):
        def accept():
            while True:
                spawn(function, self.enter_context(listener.accept()[0]))

        self.enter_context(listener)
        spawn(accept)
        return listener.getsockname()

    def stream(self, tester):
        if listener := self.dialling:
            device = listener.accept()[0]
        else:
            device = socket.create_connection((LOOPBACK, self.device_port))
        self.enter_context(device).setsockopt(socket.SOL_TCP, socket.TCP_NODELAY, 1)
        self.join(tester, device, device_initiates=bool(listener))

    def join(self, tester, device, device_initiates):
        spawn(copy, tester.recv, device)
        copy(device.recv, tester)

    def session(self, tester):
        with socket.create_connection((LOOPBACK, self.agent_port)) as agent, \
                agent.makefile("r") as answers, tester.makefile("r") as orders:
            for order in orders:
                if order.startswith("resolve "):
                    self.dialling = self.enter_context(socket.create_server((LOOPBACK, 0)))
                    order = order.replace(" port=0", f" port={self.dialling.getsockname()[1]}")
                agent.sendall(order.encode())
                answer = answers.readline()
                self.log.append((order, answer))
                if order.startswith("hello "):
                    self.device_port = int(re.search(r" port=(\d+)", answer)[1])
                    self.dialling = None
                if "RDMA_CM_EVENT_" in answer and "_RESOLVED" not in answer:
                    self.dialling = None
                tester.sendall(self.reword(answer).encode())
            agent.shutdown(socket.SHUT_WR)
            answers.read()
        tester.shutdown(socket.SHUT_WR)


def main():
    with socket.socket(socket.AF_UNIX) as wire:
        wire.connect(sys.argv[1])
        spawn(copy, lambda size: os.read(0, size), wire)
        with contextlib.suppress(OSError):
            while data := wire.recv(65536):
                sys.stdout.buffer.write(data)
                sys.stdout.buffer.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
