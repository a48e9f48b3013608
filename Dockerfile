ARG BASE=debian:12-slim

FROM ${BASE} AS build
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev cmake ninja-build pkg-config \
        libmicrohttpd-dev libssl-dev libjson-c-dev libcurl4-openssl-dev libhiredis-dev libyaml-dev libgnutls28-dev
WORKDIR /src
COPY . .
RUN cmake -S . -B build -G Ninja && cmake --build build --target shardwarden \
    && packaging/image-root build/shardwarden /image

FROM scratch
COPY --from=build /image /
USER 65532:65532
EXPOSE 8443 8080
ENTRYPOINT ["/usr/local/bin/shardwarden"]
CMD ["serve"]
