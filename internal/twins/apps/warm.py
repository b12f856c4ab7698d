"""Runs an app many times, and imports its framework once.

`warm.py serve SOCKET APP` imports the app, prints a line, and then forks for each run.
`warm.py run SOCKET exploitable|safe ARGUMENT...` has it run with this process's environment, directory and output.
"""

import json
import os
import socket
import sys


def run(address: str, arguments: list[str]) -> int:
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [b"."], [1, 2])
        server.sendall(json.dumps([arguments, dict(os.environ), os.getcwd()]).encode())
        server.shutdown(socket.SHUT_WR)
        return int(server.recv(8) or 1)


def serve(address: str, name: str) -> None:
    # These are imported here so that a client starts quickly.
    import asyncio
    import contextlib
    import gc
    import importlib
    import socketserver
    import traceback
    from pathlib import Path

    app = importlib.import_module(name)
    # Frameworks import much of themselves on first use. Each run lists its modules here, for the next to inherit.
    modules = Path(address + ".modules")
    modules.touch()

    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            _, (stdout, stderr), _, _ = socket.recv_fds(self.connection, 1, 2)
            os.dup2(stdout, 1)
            os.dup2(stderr, 2)
            (twin, *arguments), environment, directory = json.load(self.rfile)
            os.environ.clear()
            os.environ.update(environment)
            os.chdir(directory)
            try:
                if coroutine := app.main(twin == "safe", *arguments):
                    asyncio.run(coroutine)
            except Exception:
                traceback.print_exc()
                self.wfile.write(b"1")
            else:
                modules.write_text("\n".join(sys.modules))
                self.wfile.write(b"0")

    class Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
        def process_request(self, request: socket.socket | tuple[bytes, socket.socket], client_address: str) -> None:
            for module in modules.read_text().split():
                with contextlib.suppress(ImportError):
                    importlib.import_module(module)
            gc.freeze()  # or each child's collector would copy the whole heap
            super().process_request(request, client_address)

    with Server(address, Handler) as server:
        print("ready", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        serve(sys.argv[2], sys.argv[3])
    else:
        sys.exit(run(sys.argv[2], sys.argv[3:]))
