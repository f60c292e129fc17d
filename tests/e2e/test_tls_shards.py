"""A Redis Cluster client over TLS."""

from contextlib import closing, suppress

import redis
from redis.backoff import ConstantBackoff
from redis.retry import Retry

from following import assert_clients_follow, killed
from tls import Authority, tls_cluster


def test_a_cluster_client_follows_a_failover(servers, tmp_path):
    authority = Authority(tmp_path)
    cluster = tls_cluster(servers, authority, cluster_enabled="yes")
    options = authority.redis_py_options() | {"retry": Retry(ConstantBackoff(0.2), 50)}
    with closing(redis.RedisCluster("127.0.0.1", cluster.replicas[0].port, **options)) as client:

        def write(key):
            with suppress(redis.exceptions.ClusterError, redis.exceptions.RedisClusterException):
                return client.set(key, key)

        assert_clients_follow(cluster, killed, {"cluster": write})
