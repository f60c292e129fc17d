# Stands in for Prometheus's own image, which not every machine can pull, and has Python for the clients.
ARG BASE
FROM $BASE
RUN apt-get update -qq \
    && apt-get install -qq --no-install-recommends prometheus python3 python3-async-timeout \
    && apt-get clean \
    && install -d -o nobody /prometheus
USER nobody
ENTRYPOINT ["prometheus", "--config.file=/etc/prometheus/prometheus.yml", "--storage.tsdb.path=/prometheus"]
