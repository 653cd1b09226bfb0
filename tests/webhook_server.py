"""An HTTP server on loopback that records the notifications of Apprise's json:// service."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

SECRET = "k9Zq7TokenX41"


class WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.notifications.append(json.loads(body))
        self.send_response(self.server.status_code)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def run_webhook_server(status_code=200):
    """Yield a server with `notifications`, and with an Apprise `url` that contains SECRET."""
    with HTTPServer(("127.0.0.1", 0), WebhookHandler) as server:
        server.notifications, server.status_code = [], status_code
        server.url = f"json://robot:{SECRET}@127.0.0.1:{server.server_port}/hook/{SECRET}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
