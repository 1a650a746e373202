# From the root of the repository: docker build -f deploy/Dockerfile -t hitl .
FROM python:3.11-slim-bookworm AS build
WORKDIR /src
COPY requirements.lock ./
RUN python -m venv /opt/hitl && /opt/hitl/bin/pip install --no-cache-dir -r requirements.lock
COPY README.md pyproject.toml ./
COPY blocks blocks
COPY bot bot
COPY client/hitl client/hitl
COPY engine engine
COPY examples examples
COPY storage storage
RUN /opt/hitl/bin/pip install --no-cache-dir --no-deps . && /opt/hitl/bin/pip check

FROM python:3.11-slim-bookworm
RUN groupadd --gid 10001 hitl \
    && useradd --no-log-init --uid 10001 --gid 10001 --home-dir /var/lib/hitl --shell /usr/sbin/nologin hitl \
    && install -d -o 10001 -g 10001 -m 700 /var/lib/hitl
COPY --from=build /opt/hitl /opt/hitl
# Slack's SDK wants a HOME, which a user id that a cluster picks would not have.
ENV PATH=/opt/hitl/bin:$PATH \
    HOME=/var/lib/hitl \
    HITL_HOST=0.0.0.0 \
    HITL_PORT=8470 \
    HITL_CONFIG=/etc/hitl/hitl.yaml \
    HITL_LOG_FORMAT=json
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
# Without HITL_DATABASE_URL, the SQLite file is here.
WORKDIR /var/lib/hitl
VOLUME /var/lib/hitl
EXPOSE 8470
# Not /readyz: restarting does not help when Slack is down. http.client ignores any HTTP_PROXY.
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['HITL_PORT']), timeout=4); c.request('GET', '/healthz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["hitl"]
CMD ["serve"]
