# From the top of the clone: docker build -f deploy/Dockerfile -t tajo .
FROM python:3.11-slim AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY . .
RUN UV_PROJECT_ENVIRONMENT=/opt/tajo/venv \
    uv sync --frozen --no-default-groups --no-editable --all-extras
# Compose's Dagster home. The Helm chart brings its own.
RUN mkdir /opt/tajo/dagster \
    && cp workspace.yaml /opt/tajo/dagster/ \
    && cat dagster.yaml deploy/celery.yaml > /opt/tajo/dagster/dagster.yaml

FROM python:3.11-slim
RUN useradd --create-home --uid 1000 tajo && install -d -o tajo /opt/dagster/dagster_home
COPY --from=build --chown=tajo /opt/tajo /opt/tajo
ENV PATH=/opt/tajo/venv/bin:$PATH DAGSTER_HOME=/opt/tajo/dagster TAJO_SYNCS=/opt/tajo/syncs
USER 1000
WORKDIR /opt/tajo/dagster
CMD ["tajo", "--help"]
