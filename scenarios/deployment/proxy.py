"""nginx in front of the SuperLink, whose control routes need no credential and share a port with the stations'."""

import os
import shutil

from common.errors import InputError
from common.files import write_text
from common.protocol.status_report import MOST_BYTES, ROUTE
from scenarios.address import LOOPBACK, Address
from scenarios.deployment.folders import ServerFolder

# Paths are relative to this file. Bodies are passed on as they come, so nothing is written to the *_temp_paths.
CONFIGURATION = """\
daemon off;
pid nginx.pid;
error_log stderr warn;
events {{ worker_connections 4096; }}

http {{
    access_log off;
    server_tokens off;
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;

    upstream superlink {{
        server {superlink};
        keepalive 32;
        keepalive_timeout 4s;  # The SuperLink hangs up after five.
    }}

    server {{
        listen {listen} ssl;
        ssl_protocols TLSv1.3;
        ssl_certificate ../{certificate};
        ssl_certificate_key ../{key};
        client_max_body_size 8m;  # Flower sends 5 MiB at a time.

        location / {{ return 404; }}

        location /v1/fleet/ {{
            limit_except POST {{ deny all; }}
            # With a path here, nginx passes on the path that it has matched, and not the one that was sent.
            proxy_pass https://superlink/v1/fleet/;
            proxy_http_version 1.1;
            proxy_set_header Connection "";
            proxy_request_buffering off;
            proxy_max_temp_file_size 0;
        }}

        location = {route} {{
            limit_except POST {{ deny all; }}
            client_max_body_size {most_bytes};
            proxy_pass http://{collector}{route};
            proxy_http_version 1.1;
            proxy_request_buffering off;
            proxy_max_temp_file_size 0;
        }}
    }}
}}
"""


def find_nginx() -> str:
    if nginx := shutil.which("nginx") or shutil.which("nginx", path=os.pathsep.join(["/usr/sbin", "/usr/local/sbin"])):
        return nginx
    raise InputError("the server needs nginx, to keep stations away from Flower's control routes: install it")


def listen_address(address: Address) -> Address:
    """Every interface, unless the stations are on this machine too."""
    return address._replace(host=str(address.ip or LOOPBACK) if address.is_loopback else "0.0.0.0")


def proxy_command(server: ServerFolder, superlink: Address, collector: Address) -> list[object]:
    listen, names = listen_address(server.address), {"certificate": server.certificate.name, "key": server.key.name}
    reports = {"collector": collector, "route": ROUTE, "most_bytes": MOST_BYTES}
    write_text(
        server.proxy / "nginx.conf", CONFIGURATION.format(superlink=superlink, listen=listen, **names, **reports)
    )
    return [find_nginx(), "-p", server.proxy, "-c", "nginx.conf", "-e", "stderr"]
