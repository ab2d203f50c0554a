# Build from the repository's root: docker build -f deploy/Dockerfile -t voucherd .
ARG GO_IMAGE=golang:1.27-alpine
# Alpine has the root certificates for TLS, and wget for the health check.
ARG BASE_IMAGE=alpine:3.23

FROM $GO_IMAGE AS build
WORKDIR /src
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X $(go list -m)/internal/app.version=$VERSION" -o /voucherd .

FROM $BASE_IMAGE
COPY --from=build /voucherd /usr/local/bin/voucherd
# The default SQLite database and its key are made in the working directory.
RUN mkdir -m 700 /data && chown 65532:65532 /data
WORKDIR /data
VOLUME /data
USER 65532:65532
ENV VOUCHERD_LISTEN=:8081
EXPOSE 8081
HEALTHCHECK --interval=5s --timeout=3s --start-period=1m \
  CMD wget -q -Y off -O /dev/null "http://127.0.0.1:${VOUCHERD_LISTEN##*:}/readyz"
ENTRYPOINT ["voucherd"]
