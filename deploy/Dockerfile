FROM python:3.14-slim-trixie

RUN apt-get update && apt-get install --yes --no-install-recommends nginx && rm -rf /var/lib/apt/lists/*

ENV PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/src/constraints.txt PYTHONUNBUFFERED=1
COPY constraints.txt /src/
RUN pip install --no-deps --index-url https://download.pytorch.org/whl/cpu torch torchvision
COPY . /src
RUN pip install /src

# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --create-home --uid 1000 jamwatch
USER jamwatch
WORKDIR /home/jamwatch
RUN mkdir -p deployment/server \
    deployment/stations/lab/data \
    deployment/stations/a6-west/data \
    deployment/stations/a2-north/data \
    deployment/stations/a9-south/data

CMD ["jamwatch", "--help"]
