"""The one internal of Ray Serve that the server replaces. `test_serve.py` checks a real server's sockets."""

import inspect
from types import SimpleNamespace

from ray.serve._private import replica

from platform.serve.replica_port import listen_on_the_node_address_only


def test_serve_binds_a_replicas_port_through_the_function_that_is_replaced():
    source = inspect.getsource(replica)
    assert source.count('add_port_to_grpc_server(self._server, "[::]:0")') == 1
    assert "self._server.add_insecure_port" not in source


def test_the_port_is_bound_to_the_nodes_address(monkeypatch):
    monkeypatch.setattr(replica, "add_port_to_grpc_server", replica.add_port_to_grpc_server)  # To restore it.
    monkeypatch.setattr("ray.util.get_node_ip_address", lambda: "127.0.0.1")
    monkeypatch.delenv("RAY_USE_TLS", raising=False)
    addresses = []
    server = SimpleNamespace(add_insecure_port=lambda address: addresses.append(address) or 1234)
    listen_on_the_node_address_only()
    assert replica.add_port_to_grpc_server(server, "[::]:0") == 1234
    assert addresses == ["127.0.0.1:0"]
