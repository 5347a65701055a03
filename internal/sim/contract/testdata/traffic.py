"""The server and the client of metrics_test.go: serve, or send HOST FIRST_UNIX_TIME SECONDS_A_TURN KIND..."""

import base64
import contextlib
import hashlib
import http.client
import http.server
import os
import socket
import struct
import sys
import threading
import time


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        kind = self.path.rpartition("/")[2]
        if kind in ("hang", "give-up", "stop"):
            time.sleep(100)
            self.close_connection = True
        elif kind == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            os.close(self.connection.detach())  # the server's own shutdown would send a FIN first
            self.close_connection = True
        elif kind == "websocket":
            key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
            self.send_response(101)
            self.send_header("Connection", "Upgrade")
            self.send_header("Upgrade", "websocket")
            self.send_header("Sec-WebSocket-Accept", base64.b64encode(hashlib.sha1(key.encode()).digest()).decode())
            self.end_headers()
            time.sleep(45)  # into the next minute, and within the idle timeout
            self.close_connection = True
        else:
            time.sleep(0.1)
            self.send_response(500 if kind == "error" else 200)
            self.send_header("Content-Length", "0")
            self.end_headers()


def request(host, kind):
    headers = {}
    if kind == "websocket":
        key = base64.b64encode(os.urandom(16)).decode()
        headers = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13", "Sec-WebSocket-Key": key}
    with contextlib.closing(http.client.HTTPConnection(host, timeout=5 if kind == "give-up" else 80)) as connection:
        try:
            connection.request("GET", "/traffic/" + kind, headers=headers)
            status = connection.getresponse().status
            if status == 101:
                connection.sock.recv(1)
            print(kind, status, flush=True)
        except (OSError, http.client.HTTPException) as error:
            print(kind, repr(error), flush=True)


def send(host, first, turn, *kinds):
    for i, kind in enumerate(kinds):
        wait = float(first) + i * float(turn) - time.time()
        if wait < 0:  # late requests would be counted in another kind's turn
            continue
        time.sleep(wait)
        for _ in range(20):
            threading.Thread(target=request, args=(host, kind), daemon=True).start()
            time.sleep(0.1)


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        threading.Thread(target=http.server.ThreadingHTTPServer(("", 8080), Handler).serve_forever, daemon=True).start()
    else:
        send(*sys.argv[2:])
    time.sleep(7200)
