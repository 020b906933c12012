"""Keeps a replica's gRPC port off the network when Ray itself is on loopback.

Serve opens that port on every interface, and has no setting for its address. A local server must listen on nothing but
loopback, so this module replaces the internal function with which Serve binds the port. That is why Ray's minor version
is pinned. `tests/platform/serve/test_replica_port.py` fails if Serve comes to bind the port in another way.
"""

from typing import Any

import ray
from ray.serve._private import replica

from platform.serve.settings import endpoint


def listen_on_the_node_address_only() -> None:
    """Make Serve bind the port to the node's address, which is the one that other replicas call.

    Call this while a replica is being built, because Serve opens the port straight afterwards.
    """
    serve_replica: Any = replica
    add_port = serve_replica.add_port_to_grpc_server
    node_address = endpoint(ray.util.get_node_ip_address(), 0)

    def add_port_on_node_address(server: Any, every_interface: str) -> int:
        return int(add_port(server, node_address))

    serve_replica.add_port_to_grpc_server = add_port_on_node_address
