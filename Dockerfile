# `docker build .` compiles from source. With `--build-arg BINARY=prebuilt`, as in `make image`, the binary comes from
# the file `volwarden` in the build context instead, and no other image is pulled.
ARG BINARY=compiled

FROM docker.io/library/rust:1.95-bookworm AS compiled
WORKDIR /source
COPY Cargo.toml Cargo.lock Makefile ./
COPY link link
COPY src src
RUN make release && cp target/static/volwarden /volwarden

FROM scratch AS prebuilt
COPY volwarden /volwarden

FROM ${BINARY} AS binary

FROM scratch
LABEL org.opencontainers.image.title="volwarden" \
      org.opencontainers.image.description="Makes Pod volumes safe without breaking Pods" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=binary /volwarden /volwarden
USER 65532:65532
ENTRYPOINT ["/volwarden"]
