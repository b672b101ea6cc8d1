# From the project's root: docker build -f deploy/Dockerfile -t tapwatch .
FROM python:3.11-slim-bookworm AS build
COPY constraints.txt /src/
# hadolint ignore=DL3013
RUN pip install --no-cache-dir --constraint /src/constraints.txt uv
COPY . /src
# The CPU build of torch spares several GB of CUDA libraries.
RUN uv venv /opt/tapwatch \
    && uv pip install --no-cache --compile-bytecode --python /opt/tapwatch/bin/python \
        --torch-backend cpu --constraint /src/constraints.txt '/src[msk]'

FROM python:3.11-slim-bookworm
COPY --from=build /opt/tapwatch /opt/tapwatch
RUN useradd --uid 10001 --home-dir /var/lib/tapwatch --create-home tapwatch
USER 10001
# Inside a container the listener must leave loopback, or no probe or scrape could reach it.
ENV PATH=/opt/tapwatch/bin:$PATH \
    NUMBA_CACHE_DIR=/var/lib/tapwatch/kernels \
    OMP_NUM_THREADS=1 \
    TAPWATCH_HTTP_HOST=0.0.0.0 \
    TAPWATCH_STATE_DIR=/var/lib/tapwatch/state
RUN python -m streams.worker.warmup
VOLUME /var/lib/tapwatch
EXPOSE 9464
HEALTHCHECK --start-period=2m \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/live')"]
ENTRYPOINT ["tapwatch"]
CMD ["worker"]
