# The proxy. It asks for no key of its own, so publish its port only where you want it reached:
#   docker build -t tool-repair .
#   docker run --rm -p 127.0.0.1:8787:8787 tool-repair --upstream https://api.deepseek.com/v1
FROM docker.io/library/node:22-bookworm-slim AS build
WORKDIR /build
COPY . .
# Bytecode, as in a release.
RUN npm ci && TOOL_REPAIR_BUILD=bytecode npm run build

FROM docker.io/library/debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates curl && rm -rf /var/lib/apt/lists/* \
  && useradd --uid 1000 --create-home tool-repair && install -d -o 1000 -g 1000 /data
COPY --from=build /build/dist/tool-repair /usr/local/bin/
USER 1000:1000
# config.json and the figures. Mount a volume here to keep them.
ENV TOOL_REPAIR_HOME=/data
EXPOSE 8787
# The proxy answers this itself, whether or not the upstream is up.
HEALTHCHECK CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:8787/tool-repair/health"]
ENTRYPOINT ["tool-repair", "proxy", "--listen", "0.0.0.0", "--port", "8787"]
