FROM python:3.13-slim AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/meterwatch \
    && /opt/meterwatch/bin/pip install --no-cache-dir --constraint constraints.txt ".[all]"

FROM python:3.13-slim
RUN useradd --uid 10001 --user-group --home-dir /var/lib/meterwatch --shell /usr/sbin/nologin meterwatch \
    && install --directory --owner meterwatch --group meterwatch --mode 700 /var/lib/meterwatch
COPY --from=build /opt/meterwatch /opt/meterwatch
ENV PATH=/opt/meterwatch/bin:$PATH \
    METERWATCH_DATA_DIR=/var/lib/meterwatch/data \
    PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /var/lib/meterwatch
# Without METERWATCH_DATABASE_URL the image keeps its own database here.
VOLUME /var/lib/meterwatch
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=2m \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/healthz/api'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["meterwatch", "serve", "--host", "0.0.0.0"]
