"""Deadlines, retries, TLS and tokens, against a scripted server on loopback."""

import contextlib
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

import graphcost
from graphcost import _transport
from graphcost.v1 import service_pb2

PAGE = service_pb2.ListDevicesResponse(devices=[{"id": "gpu"}]).SerializeToString()


@contextlib.contextmanager
def serving(answer, credentials=None):
    methods = {
        "ListDevices": grpc.unary_unary_rpc_method_handler(answer),
        "UploadModel": grpc.stream_unary_rpc_method_handler(answer),
    }
    handler = grpc.method_handlers_generic_handler("graphcost.v1.CostModel", methods)
    server = grpc.server(ThreadPoolExecutor(2), [handler])
    if credentials:
        port = server.add_secure_port("127.0.0.1:0", credentials)
    else:
        port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield f"127.0.0.1:{port}"
    finally:
        server.stop(0)


def test_an_upload_is_repeated_whole_while_the_server_is_unavailable(classifier):
    sizes = []

    def answer(pieces, context):
        sizes.append(sum(len(service_pb2.UploadModelRequest.FromString(p).chunk) for p in pieces))
        if len(sizes) < 3:
            context.abort(grpc.StatusCode.UNAVAILABLE, "restarting")
        return service_pb2.StoredGraph(name="whole").SerializeToString()

    with serving(answer) as address:
        with pytest.raises(graphcost.UnavailableError, match="restarting"):
            graphcost.connect(address, retries=0).load(classifier)
        assert graphcost.connect(address).load(classifier).name == "whole"
    assert sizes == [classifier.stat().st_size] * 3


def test_a_slow_server_meets_the_deadline():
    released = threading.Event()
    with serving(lambda *_: released.wait(10) and PAGE) as address:
        with pytest.raises(TimeoutError, match="longer timeout"):
            graphcost.connect(address, timeout=0.1).devices()
        released.set()


def test_a_closed_port_is_named():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{held.getsockname()[1]}"
        with pytest.raises(ConnectionError, match=address):
            graphcost.connect(address, retries=1).devices()


def test_tls_and_a_token(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test".split()
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)

    def answer(_, context):
        if ("authorization", "Bearer secret") not in context.invocation_metadata():
            context.abort(grpc.StatusCode.UNAUTHENTICATED, "bad token")
        return PAGE

    credentials = grpc.ssl_server_credentials([(key.read_bytes(), certificate.read_bytes())])
    with serving(answer, credentials) as address:
        assert (
            graphcost.connect(address, tls=certificate, token="secret\n").devices()[0].id == "gpu"
        )
        with pytest.raises(graphcost.AuthenticationError, match="bad token"):
            graphcost.connect(address, tls=certificate, token="guess").devices()
        with pytest.raises(graphcost.UnavailableError):
            graphcost.connect(address, tls=True, token="secret", retries=0).devices()


def test_a_token_leaves_the_machine_only_under_tls(monkeypatch):
    monkeypatch.setattr(_transport, "_is_loopback", lambda host: False)
    with serving(lambda *_: PAGE) as address, pytest.raises(ValueError, match="tls=True"):
        graphcost.connect(address, token="secret")


def test_an_address_needs_a_port():
    with pytest.raises(ValueError, match="HOST:PORT"):
        graphcost.connect("localhost")
