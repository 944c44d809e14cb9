FROM python:3.11-slim AS build
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV VIRTUAL_ENV=/opt/leadtime PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
RUN python -m venv "$VIRTUAL_ENV"
COPY constraints.txt ./
# The CPU build, in a layer of its own: it is most of the image, and seldom changes.
RUN "$VIRTUAL_ENV/bin/pip" install --constraint constraints.txt --extra-index-url "$TORCH_INDEX" torch==2.13.0
COPY pyproject.toml README.md ./
COPY migrations migrations
COPY models models
COPY service service
RUN "$VIRTUAL_ENV/bin/pip" install --constraint constraints.txt .

FROM python:3.11-slim
# LightGBM needs OpenMP.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /data leadtime
COPY --from=build /opt/leadtime /opt/leadtime
ENV PATH=/opt/leadtime/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
# With no LEADTIME_DATABASE_URL, the SQLite file goes here. Mount a volume to keep it.
WORKDIR /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=8s --start-period=60s \
    CMD ["python", "-c", "from urllib.request import ProxyHandler, build_opener; build_opener(ProxyHandler({})).open('http://127.0.0.1:8000/health/ready')"]
ENTRYPOINT ["leadtime"]
CMD ["serve", "--host", "0.0.0.0"]
