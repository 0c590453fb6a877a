"""memdial serve"""

import argparse
import ipaddress
import os
import socket
from pathlib import Path

from fairseq_memdial.cli.decoding_flags import MODEL_HELP, add_model_flags, load_model
from fairseq_memdial.cli.options import short_names
from fairseq_memdial.errors import MemdialError, missing_extra


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", type=Path, nargs="+", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("--host", default="127.0.0.1", help="any other opens the server, which has no login, to others")
    parser.add_argument("--port", type=int, default=7860, help="0 takes a free one (default: %(default)s)")
    add_model_flags(parser)


def run(args: argparse.Namespace) -> None:
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    models = {name: load_model(path, args) for name, path in zip(short_names(args.models), args.models, strict=True)}
    try:
        import uvicorn
        from starlette.middleware.trustedhost import TrustedHostMiddleware

        from fairseq_memdial.serving.api import build_api
        from fairseq_memdial.serving.page import mount_page
    except ModuleNotFoundError as error:
        raise missing_extra(error, "gradio>=6") from None

    app = mount_page(build_api(models), models)
    try:
        listener = socket.create_server((args.host, args.port))
    except (OSError, OverflowError) as error:
        raise MemdialError(f"cannot listen on {args.host}:{args.port} ({error}). Choose another --port.") from None
    address, port = listener.getsockname()
    if ipaddress.ip_address(address).is_loopback:  # or a web site could reach it under its own name
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=[args.host, address, "localhost"])
    print(f"The page is at http://{address}:{port}/ and the API at /api/reply. Ctrl-C stops.", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1)).run([listener])
