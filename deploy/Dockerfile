# From the repository's root: docker build --file deploy/Dockerfile --tag refund-ledger:0.1.0 .
FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/refund-ledger
RUN /opt/refund-ledger/bin/pip install --no-cache-dir --constraint constraints.txt '.[classifier,slack]'

FROM python:3.11-slim
# A volume that is mounted on the keys' folder takes its owner from here.
RUN useradd --uid 10001 --user-group --create-home ledger \
    && install -d -o ledger -g ledger -m 700 /home/ledger/.refund-ledger
COPY --from=build /opt/refund-ledger /opt/refund-ledger
ENV PATH=/opt/refund-ledger/bin:$PATH PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /home/ledger
EXPOSE 8000 9464
ENTRYPOINT ["refund-ledger"]
CMD ["--help"]
