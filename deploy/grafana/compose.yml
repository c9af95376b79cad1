# Adds Grafana to docker-compose.yml; see docs/dashboards.md. Paths start at the top of the checkout.
x-hardened: &hardened
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  grafana-role:
    <<: *hardened
    image: postgres:18
    user: postgres
    environment:
      PGHOST: database
      PGUSER: meterwatch
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    command:
      - psql
      - --set=ON_ERROR_STOP=1
      - --set=password=${GRAFANA_DATABASE_PASSWORD:?set it in .env, to letters and digits}
      - --file=/reader.sql
    volumes:
      - ./deploy/grafana/reader.sql:/reader.sql:ro
    depends_on:
      api:
        condition: service_healthy

  grafana:
    <<: *hardened
    image: grafana/grafana:12.1.1
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_ADMIN_PASSWORD:?set it in .env}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GRAFANA_DATABASE_PASSWORD: ${GRAFANA_DATABASE_PASSWORD:?set it in .env, to letters and digits}
    ports:
      - ${PUBLISH_GRAFANA:-127.0.0.1:3000}:3000
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    depends_on:
      grafana-role:
        condition: service_completed_successfully

volumes:
  grafana:
