"""Takes llama-server's place. Files beside the model steer it: `hold`, `crash`, `die-once`.

Each start adds its pid to `starts` there.
"""

import argparse
import json
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--jinja", action="store_true", required=True)
for option in ("--model", "--host", "--port", "--ctx-size"):
    parser.add_argument(option, required=True)
parser.add_argument("--temp")
options = parser.parse_args()
model = Path(options.model)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer({})

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["Authorization"] != f"Bearer {os.environ['LLAMA_API_KEY']}":
            return self.send_error(401)
        if (once := model.with_name("die-once")).exists():
            once.unlink()
            os._exit(1)
        message = {"role": "assistant", "content": f"I am {model.stem}"}
        return self.answer({"choices": [{"message": message, "finish_reason": "stop"}]})

    def answer(self, document):
        self.send_response(503 if model.with_name("hold").exists() else 200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())


with model.with_name("starts").open("a") as starts:
    print(os.getpid(), file=starts)
if model.with_name("crash").exists():
    sys.exit(f"key {os.environ['LLAMA_API_KEY']}\nfailed to allocate buffer")
ThreadingHTTPServer((options.host, int(options.port)), Handler).serve_forever()
