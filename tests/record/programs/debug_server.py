"""debug_server.py silent|slow FILE: a debuginfod server on loopback. The slow one has FILE for the build id
that is its name, and sends it byte by byte until there is a file named "hurry"."""

import http.server
import os
import sys
import threading
import time

mode, path = sys.argv[1:]


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        print("asked", flush=True)
        if mode == "silent":
            threading.Event().wait()
        if path not in self.path:
            return self.send_error(404)
        with open(path, "rb") as file:
            self.send_response(200)
            self.send_header("Content-Length", os.path.getsize(path))
            self.end_headers()
            while not os.path.exists("hurry"):
                self.wfile.write(file.read(1))
                time.sleep(0.05)
            self.wfile.write(file.read())


server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
