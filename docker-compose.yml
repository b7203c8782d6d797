# The demo as a real deployment: `docker compose up`. The report lands in compose-runs/demo.
# For a quick one: JAMWATCH_OPTIONS="--set width=0.25" docker compose up
name: jamwatch

x-service: &service
  image: jamwatch
  pull_policy: never
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-health: &health
  interval: 15s
  timeout: 15s
  retries: 4
  start_period: 2m

x-station: &station
  <<: *service
  restart: unless-stopped
  depends_on:
    server: { condition: service_healthy }

services:
  # Certificates, keys and simulated recordings, made at the first start and kept in the volumes.
  setup:
    <<: *service
    build: { context: ., dockerfile: deploy/Dockerfile }
    pull_policy: build
    command: jamwatch deploy indoor-to-highway --address ${JAMWATCH_ADDRESS:-server:8443} ${JAMWATCH_OPTIONS:-}
    network_mode: none
    volumes:
      - server:/home/jamwatch/deployment/server
      - lab-state:/home/jamwatch/deployment/stations/lab
      - lab-data:/home/jamwatch/deployment/stations/lab/data
      - a6-west-state:/home/jamwatch/deployment/stations/a6-west
      - a6-west-data:/home/jamwatch/deployment/stations/a6-west/data
      - a2-north-state:/home/jamwatch/deployment/stations/a2-north
      - a2-north-data:/home/jamwatch/deployment/stations/a2-north/data
      - a9-south-state:/home/jamwatch/deployment/stations/a9-south
      - a9-south-data:/home/jamwatch/deployment/stations/a9-south/data

  # Lends the host's folder to the image's user and, when it is stopped, gives it to the owner of this file.
  # It is all that runs as root.
  folder:
    <<: *service
    command: >-
      sh -c 'trap "chown -hR --reference=owner runs; exit" TERM INT;
      chown -hR --reference=deployment runs || exit; sleep infinity & wait'
    restart: unless-stopped
    healthcheck: { test: [CMD-SHELL, "grep -qx sleep /proc/[0-9]*/comm"], interval: 5s, start_period: 2m }
    user: root
    cap_add: [CHOWN, DAC_READ_SEARCH]
    network_mode: none
    volumes:
      - ./compose-runs:/home/jamwatch/runs:z
      - ./docker-compose.yml:/home/jamwatch/owner:ro,z
    depends_on:
      setup: { condition: service_completed_successfully }

  # Holds the address and the loopback that `server` and `run` share, so that either can restart without the other.
  network:
    <<: *service
    command: sleep infinity
    restart: unless-stopped
    networks: { default: { aliases: [server] } }
    depends_on:
      setup: { condition: service_completed_successfully }

  # The SuperLink on loopback, behind nginx. It registers the stations' keys.
  server:
    <<: *service
    command: jamwatch service server deployment/server
    restart: unless-stopped
    healthcheck: { <<: *health, test: [CMD, jamwatch, service, check, deployment/server] }
    network_mode: service:network
    volumes: &server-volumes
      - server:/home/jamwatch/deployment/server
      - ./compose-runs:/home/jamwatch/runs:z
    depends_on:
      folder: { condition: service_healthy }

  lab:
    <<: *station
    command: jamwatch service station deployment/stations/lab
    healthcheck: { <<: *health, test: [CMD, jamwatch, service, check, deployment/stations/lab] }
    volumes:
      - lab-state:/home/jamwatch/deployment/stations/lab
      - lab-data:/home/jamwatch/deployment/stations/lab/data:ro

  a6-west:
    <<: *station
    command: jamwatch service station deployment/stations/a6-west
    healthcheck: { <<: *health, test: [CMD, jamwatch, service, check, deployment/stations/a6-west] }
    volumes:
      - a6-west-state:/home/jamwatch/deployment/stations/a6-west
      - a6-west-data:/home/jamwatch/deployment/stations/a6-west/data:ro

  a2-north:
    <<: *station
    command: jamwatch service station deployment/stations/a2-north
    healthcheck: { <<: *health, test: [CMD, jamwatch, service, check, deployment/stations/a2-north] }
    volumes:
      - a2-north-state:/home/jamwatch/deployment/stations/a2-north
      - a2-north-data:/home/jamwatch/deployment/stations/a2-north/data:ro

  a9-south:
    <<: *station
    command: jamwatch service station deployment/stations/a9-south
    healthcheck: { <<: *health, test: [CMD, jamwatch, service, check, deployment/stations/a9-south] }
    volumes:
      - a9-south-state:/home/jamwatch/deployment/stations/a9-south
      - a9-south-data:/home/jamwatch/deployment/stations/a9-south/data:ro

  # It shares the server's loopback, the only place from which a run can be started. After a failure it resumes.
  # It waits for a server that restarts, which costs none of its five tries.
  run:
    <<: *service
    command: jamwatch service run deployment/server --out runs/demo --wait 600
    restart: on-failure:5
    network_mode: service:network
    volumes: *server-volumes
    depends_on:
      server: { condition: service_healthy }
      lab: { condition: service_healthy }
      a6-west: { condition: service_healthy }
      a2-north: { condition: service_healthy }
      a9-south: { condition: service_healthy }

volumes:
  server:
  lab-state:
  lab-data:
  a6-west-state:
  a6-west-data:
  a2-north-state:
  a2-north-data:
  a9-south-state:
  a9-south-data:
