# From the repository's root: docker build -f deploy/Dockerfile -t mayfly .
# BASE is any image of Debian 12 or later, or of a system derived from it.
ARG BASE=debian:bookworm-slim

FROM $BASE AS build
WORKDIR /src
COPY deploy/install-packages deploy/
RUN deploy/install-packages
COPY . .
RUN cmake -S . -B build && cmake --build build --target package --parallel "$(nproc)"

FROM $BASE
COPY --from=build /src/build/mayfly_*.deb /tmp/
# The user is made first, so that the volumes' owner is the same in every build.
RUN useradd --uid 6379 --user-group --no-log-init --home-dir /data --shell /usr/sbin/nologin mayfly \
    && apt-get update -qq \
    && apt-get install -qq --no-install-recommends /tmp/mayfly_*.deb \
    && apt-get clean && rm -rf /var/lib/apt/lists/* /tmp/mayfly_*.deb \
    && install -d -o mayfly -g mayfly -m 700 /data /secrets \
    && install -d -o mayfly -g mayfly -m 755 /monitoring
COPY deploy/compose/entrypoint deploy/compose/mayfly /usr/local/bin/
USER 6379:6379
WORKDIR /data
EXPOSE 6379
HEALTHCHECK --interval=5s --timeout=5s --start-period=5m CMD ["entrypoint", "check-health"]
ENTRYPOINT ["entrypoint"]
