"""Two changes to Serve, inside a replica, for which it has no settings. They are why Ray's minor version is pinned."""

import pickle
from typing import Any

import ray
from ray.serve._private import http_util, replica

from platform.serve.settings import endpoint


def listen_on_the_node_address_only() -> None:
    """Serve opens a gRPC port on every interface once a replica is built.

    Other replicas call the node's address, which for a local Ray is loopback.
    """
    module: Any = replica
    add_port, address = module.add_port_to_grpc_server, endpoint(ray.util.get_node_ip_address(), 0)
    module.add_port_to_grpc_server = lambda server, _: add_port(server, address)


def fetch_only_the_body() -> None:
    """After a request's body, Serve calls the proxy again to hear of a disconnect, which costs more than a parse.

    The proxy cancels the request of a client that has left in any case.
    """

    async def fetch(receive: Any) -> None:
        more = True
        try:
            while more:
                for message in pickle.loads(await receive._receive_asgi_messages(receive._request_metadata)):
                    receive.queue.put_nowait(message)
                    more = message.get("more_body", False)
        except Exception:  # The client has left, or the proxy has died.
            receive.queue.put_nowait({"type": "http.disconnect"})

    module: Any = http_util
    module.ASGIReceiveProxy.fetch_until_disconnect = fetch
