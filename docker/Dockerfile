# One image for gateway and worker. EXTRA=cpu or EXTRA=gpu selects the engine. The GPU image
# includes CUDA's libraries as wheels, so the host needs only a driver and NVIDIA's container toolkit.
FROM python:3.11.14-slim-bookworm AS base

FROM base AS build
ARG EXTRA=cpu
WORKDIR /source
COPY . .
RUN python -m venv /opt/eitflow
RUN /opt/eitflow/bin/pip install --no-cache-dir -c constraints.txt -c docker/gpu-constraints.txt ".[${EXTRA}]"

FROM base
COPY --from=build /opt/eitflow /opt/eitflow
RUN useradd --uid 10001 --no-create-home eitflow && install -d -o 10001 /cache /recordings
USER 10001
# On a non-loopback address the gateway requires EITFLOW_API_KEY to start.
ENV PATH=/opt/eitflow/bin:$PATH EITFLOW_HOST=0.0.0.0
# Caches of compiled code, which a volume persists across restarts.
ENV NUMBA_CACHE_DIR=/cache/numba CUPY_CACHE_DIR=/cache/cupy XDG_CACHE_HOME=/cache
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=120s CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.getenv('EITFLOW_PORT', 8000))); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["eitflow"]
CMD ["serve"]
