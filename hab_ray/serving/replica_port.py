"""Keeps a replica's own port off other networks."""

import ray
from ray._common.network_utils import build_address
from ray._common.tls_utils import add_port_to_grpc_server
from ray.serve._private import replica


def keep_to_the_nodes_address() -> None:
    """For a deployment's constructor, after which Serve opens a gRPC port on every address.

    It has no setting for that. Other replicas only ever dial the node's address, which on a
    private Ray is loopback.
    """
    address = build_address(ray.util.get_node_ip_address(), 0)
    replica.add_port_to_grpc_server = lambda server, _: add_port_to_grpc_server(server, address)
