"""An ssh ProxyCommand that makes each round trip take longer: delay.py HOST PORT SECONDS."""

import os
import queue
import socket
import sys
import threading
import time


def carry(source, target, seconds):
    on_the_way = queue.SimpleQueue()

    def deliver():
        while True:
            due, data = on_the_way.get()
            time.sleep(max(0, due - time.monotonic()))
            if not data:
                os._exit(0)
            while data:
                data = data[os.write(target, data) :]

    threading.Thread(target=deliver).start()
    while data := os.read(source, 1 << 18):
        on_the_way.put((time.monotonic() + seconds, data))
    on_the_way.put((time.monotonic() + seconds, b""))


if __name__ == "__main__":
    host, port, round_trip = sys.argv[1:]
    connection = socket.create_connection((host, int(port)))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    threading.Thread(target=carry, args=(0, connection.fileno(), float(round_trip) / 2)).start()
    carry(connection.fileno(), 1, float(round_trip) / 2)
