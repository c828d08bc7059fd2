# From the project's root: docker build -f deploy/Dockerfile -t lineage-decon .
FROM python:3.13-slim

COPY pyproject.toml README.md /source/
COPY decon /source/decon
COPY decon_core /source/decon_core
COPY flows /source/flows
COPY storage /source/storage
# EXTRA_PACKAGES adds a cluster manager, such as dask-kubernetes or prefect-kubernetes.
ARG EXTRA_PACKAGES=""
RUN pip install --no-cache-dir "/source[s3,h5ad]" ${EXTRA_PACKAGES} \
    && useradd --create-home --uid 1000 decon

USER 1000
WORKDIR /home/decon
ENV DO_NOT_TRACK=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    NUMBA_CACHE_DIR=/home/decon/.cache/numba
# Compiles the kernels into the image, so that workers start at once.
RUN decon demo --out /tmp/demo && rm -r /tmp/demo

CMD ["decon", "--help"]
