FROM --platform=$BUILDPLATFORM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -gcflags=all=-l -gcflags=std= -gcflags=modernc.org/...= \
    -ldflags "-s -w -funcalign=4" -o /chela ./cmd/chela

# Node and git are for the plugins and sources that need them.
FROM node:24-bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl git python3 \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o node -g node -m 700 /state \
    && echo '{ gateway: { bind: "lan" } }' > /state/chela.json \
    && chown node:node /state/chela.json
COPY --from=build /chela /usr/local/bin/chela
USER node
ENV CHELA_HOME=/state
# Through a published port, the host's own programs look like other machines. The port speaks TLS as well.
ENV CHELA_ALLOW_PLAIN_HTTP=1
VOLUME /state
EXPOSE 18789
HEALTHCHECK CMD ["chela", "gateway", "status"]
ENTRYPOINT ["chela"]
CMD ["gateway"]
