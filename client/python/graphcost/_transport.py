"""Calls the service's methods, with deadlines, retries, TLS and a token."""

import ipaddress
import os
import random
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import grpc
from google.protobuf.message import Message

from graphcost import errors
from graphcost.v1 import service_pb2

M = TypeVar("M", bound=Message)

SERVICE = service_pb2.DESCRIPTOR.services_by_name["CostModel"].full_name
FIRST_PAUSE_S = 0.2

ERRORS: dict[grpc.StatusCode, type[errors.Error]] = {
    grpc.StatusCode.INVALID_ARGUMENT: errors.InvalidRequestError,
    grpc.StatusCode.NOT_FOUND: errors.NotFoundError,
    grpc.StatusCode.RESOURCE_EXHAUSTED: errors.LimitError,
    grpc.StatusCode.UNAUTHENTICATED: errors.AuthenticationError,
    grpc.StatusCode.PERMISSION_DENIED: errors.AuthenticationError,
    grpc.StatusCode.UNAVAILABLE: errors.UnavailableError,
    grpc.StatusCode.DEADLINE_EXCEEDED: errors.DeadlineError,
}


class Transport:
    def __init__(
        self,
        address: str,
        *,
        timeout: float,
        retries: int,
        tls: bool | str | os.PathLike[str],
        token: str | None,
    ) -> None:
        host, _, port = address.rpartition(":")
        if not port.isdigit() or host.startswith(("http:", "https:")):
            raise errors.InvalidRequestError(f"the address '{address}' must be HOST:PORT")
        local = _is_loopback(host)
        if token and not tls and not local:
            raise errors.InvalidRequestError(
                f"the token would reach {address} unencrypted; pass tls=True"
            )
        options = [
            ("grpc.max_receive_message_length", -1),
            ("grpc.enable_http_proxy", not local),
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 1000),
        ]
        if tls:
            roots = None if tls is True else Path(tls).read_bytes()
            credentials = grpc.ssl_channel_credentials(roots)
            self._channel = grpc.secure_channel(address, credentials, options)
        else:
            self._channel = grpc.insecure_channel(address, options)
        self._metadata = (("authorization", f"Bearer {token.strip()}"),) if token else ()
        self._timeout = timeout
        self._retries = retries
        self.address = address

    def close(self) -> None:
        self._channel.close()

    def call(self, method: str, request: Message, reply: type[M]) -> M:
        stub: grpc.UnaryUnaryMultiCallable[bytes, bytes]
        stub = self._channel.unary_unary(f"/{SERVICE}/{method}")
        payload = request.SerializeToString()
        return reply.FromString(self._repeat(lambda left: stub(payload, left, self._metadata)))

    def stream(self, method: str, requests: Callable[[], Iterator[Message]], reply: type[M]) -> M:
        """`requests` is called again for each attempt."""
        stub: grpc.StreamUnaryMultiCallable[bytes, bytes]
        stub = self._channel.stream_unary(f"/{SERVICE}/{method}")

        def attempt(left: float) -> bytes:
            payloads = (request.SerializeToString() for request in requests())
            answer: bytes = stub(payloads, left, self._metadata)
            return answer

        return reply.FromString(self._repeat(attempt))

    def _repeat(self, attempt: Callable[[float], bytes]) -> bytes:
        """Every method may be repeated safely. One deadline covers all attempts."""
        deadline = time.monotonic() + self._timeout
        failures = 0
        while True:
            try:
                return attempt(deadline - time.monotonic())
            except grpc.RpcError as failure:
                pause = FIRST_PAUSE_S * 2**failures * random.uniform(0.75, 1.25)
                failures += 1
                transient = failure.code() == grpc.StatusCode.UNAVAILABLE
                if not transient or failures > self._retries or time.monotonic() + pause > deadline:
                    raise self._translate(failure) from None
            time.sleep(pause)

    def _translate(self, failure: grpc.RpcError) -> errors.Error:
        kind = ERRORS.get(failure.code(), errors.Error)
        if kind is errors.UnavailableError:
            return kind(f"cannot reach a server at {self.address}: {failure.details()}")
        if kind is errors.DeadlineError:
            return kind(
                f"{self.address} did not answer in {self._timeout:g} s; "
                "pass a longer timeout to connect()"
            )
        return kind(failure.details())


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"
