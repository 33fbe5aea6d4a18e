"""Reads from real servers, which it starts on loopback: nginx, and SeaweedFS for S3.

The arguments are the folder of the built programs, and the paths of `nginx` and `weed`. Every
client is given its endpoint and credentials, so that none looks for any.
"""

import contextlib
import io
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import boto3
import botocore.config
import numpy as np

BUILT = Path(sys.argv[1]).resolve()
MATRIX = np.arange(3000 * 500).reshape(3000, 500)
Put = Callable[[str, bytes], Any]


def saved(save: Any, *arrays: Any, **named: Any) -> bytes:
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket()) for _ in range(count)]
        for each in sockets:
            each.bind(("127.0.0.1", 0))
        return [each.getsockname()[1] for each in sockets]


@contextlib.contextmanager
def running(command: list[Any], port: int, log: Path) -> Iterator[None]:
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out) as server:
        try:
            for _ in range(600):
                assert server.poll() is None, log.read_text()
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield
        finally:
            server.kill()


def npy(variables: dict[str, str], *arguments: Any) -> subprocess.CompletedProcess[str]:
    command = [BUILT / "npy", *arguments]
    return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=60)


def check_reads(url: Callable[[str], str], put: Put, variables: dict[str, str], work: Path) -> None:
    put("x.npy", saved(np.save, MATRIX))
    put("x.npz", saved(np.savez_compressed, a=MATRIX[:9], b=MATRIX))
    for where in [[url("x.npy")], [url("x.npz"), "b"]]:
        shown = npy(variables, "show", *where, "--slice", "::-700, 3", "--json")
        assert json.loads(shown.stdout or "0") == MATRIX[::-700, 3].tolist(), shown.stderr
    assert npy(variables, "convert", url("x.npy"), work / "copy.npy").returncode == 0
    assert (work / "copy.npy").read_bytes() == saved(np.save, MATRIX)
    missing = npy(variables, "info", url("missing.npy"))
    assert missing.returncode == 2 and "404" in missing.stderr, missing.stderr

    command: list[Any] = [BUILT / "examples/remote_rows", url("x.npy")]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=variables, stdin=pipe, stdout=pipe, text=True) as reader:
        assert reader.stdin and reader.stdout
        print(2000, file=reader.stdin, flush=True)
        assert json.loads(reader.stdout.readline()) == MATRIX[2000].tolist()
        put("x.npy", saved(np.save, MATRIX + 1))
        assert "changed or replaced" in reader.communicate("2000\n")[0]


def check_nginx(nginx: str, work: Path) -> None:
    (plain, secure), root = free_ports(2), work / "www"
    root.mkdir()
    key, certificate = work / "key.pem", work / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -days 1 -addext"
    names = "subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    command = f"{request} {names} -keyout {key} -out {certificate}"
    subprocess.run(command.split(), check=True, capture_output=True)
    folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    (work / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid {work}/pid; events {{}}
        http {{
            access_log off; {" ".join(f"{name}_temp_path {work}/{name};" for name in folders)}
            server {{
                listen 127.0.0.1:{plain}; listen 127.0.0.1:{secure} ssl; root {root};
                ssl_certificate {certificate}; ssl_certificate_key {key};
                location /moved/ {{ rewrite ^/moved(.*) $1 redirect; }}
                location /down/ {{ return 302 http://127.0.0.1:{plain}/x.npy; }}
                location /up/ {{ return 302 https://127.0.0.1:{secure}/x.npy; }}
                location /whole/ {{ alias {root}/; max_ranges 0; }}
            }}
        }}""")

    def put(name: str, data: bytes) -> None:
        # nginx makes an ETag from the size and the date in whole seconds.
        later = (root / name).stat().st_mtime + 2 if (root / name).exists() else time.time()
        (root / name).write_bytes(data)
        os.utime(root / name, (later, later))

    trusting = {"SSL_CERT_FILE": str(certificate)}
    with running([nginx, "-e", "stderr", "-c", work / "nginx.conf"], plain, work / "nginx.log"):
        for base in [f"http://127.0.0.1:{plain}/moved", f"https://127.0.0.1:{secure}"]:
            check_reads(f"{base}/{{}}".format, put, trusting, work)
        assert "certificate" in npy({}, "info", f"https://127.0.0.1:{secure}/x.npy").stderr
        assert "ranges" in npy({}, "info", f"http://127.0.0.1:{plain}/whole/x.npy").stderr

        assert npy(trusting, "info", f"http://127.0.0.1:{plain}/up/x.npy").returncode == 0
        bucket = trusting | {
            "AWS_ENDPOINT_URL": f"https://127.0.0.1:{secure}",
            "AWS_ACCESS_KEY_ID": "test-id",
            "AWS_SECRET_ACCESS_KEY": "test-secret",
        }
        for url in [f"https://127.0.0.1:{secure}/down/x.npy", "s3://down/x.npy"]:
            assert "from https to http" in npy(bucket, "info", url).stderr


def check_s3(weed: str, work: Path) -> None:
    keys = {"accessKey": "test-id", "secretKey": "test-secret"}
    identity = {"name": "test", "credentials": [keys], "actions": ["Admin", "Read", "Write"]}
    (work / "s3.json").write_text(json.dumps({"identities": [identity]}))
    services = ["s3", "master", "volume", "filer"]
    flags = [f"-{service}.port{grpc}" for grpc in ["", ".grpc"] for service in services]
    ports = free_ports(len(flags))
    command = [weed, "server", "-s3", f"-dir={work}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
    command += [f"{flag}={port}" for flag, port in zip(flags, ports, strict=True)]
    command += [f"-s3.config={work}/s3.json", "-master.volumeSizeLimitMB=64"]
    command += ["-master.telemetry=false", "-s3.port.iceberg=0"]
    endpoint = f"http://127.0.0.1:{ports[0]}"
    variables = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": keys["accessKey"],
        "AWS_SECRET_ACCESS_KEY": keys["secretKey"],
    }
    with running(command, ports[0], work / "weed.log"):
        client = boto3.client(
            "s3",
            endpoint_url=endpoint,
            region_name="us-east-1",
            aws_access_key_id=keys["accessKey"],
            aws_secret_access_key=keys["secretKey"],
            config=botocore.config.Config(signature_version="s3v4", defaults_mode="legacy"),
        )
        client.create_bucket(Bucket="data")

        def put(name: str, data: bytes) -> None:
            client.put_object(Bucket="data", Key=f"a run/{name}", Body=data)

        def presigned(name: str) -> str:
            where = {"Bucket": "data", "Key": f"a run/{name}"}
            return str(client.generate_presigned_url("get_object", where))

        check_reads("s3://data/a run/{}".format, put, variables, work)
        check_reads(presigned, put, {}, work)
        wrong = npy(variables | {"AWS_SECRET_ACCESS_KEY": "no"}, "info", "s3://data/a run/x.npy")
        assert "403" in wrong.stderr, wrong.stderr
        for url in [presigned("x.npy"), presigned("x.npy") + "0"]:
            result = npy({}, "info", url)
            assert "X-Amz" not in result.stdout + result.stderr
        assert "403" in result.stderr, result.stderr

        for number in range(3):
            features = np.full((100, 8), number, "f4")
            put(f"{number}.npz", saved(np.savez, x=features, y=features[:, 0].astype("i8")))
        shards = [f"s3://data/a run/{number}.npz" for number in range(3)]
        loader: list[Any] = [BUILT / "examples/loader", *shards]
        assert "300 rows" in subprocess.check_output(loader, env=variables, text=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        check_nginx(sys.argv[2], Path(first))
        check_s3(sys.argv[3], Path(second))
    print("nginx and S3 passed")
