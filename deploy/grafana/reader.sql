-- A role that can read the dashboard views and nothing else: psql --set password=... --file reader.sql
SELECT 'CREATE ROLE grafana' WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = 'grafana') \gexec
ALTER ROLE grafana LOGIN PASSWORD :'password';
ALTER ROLE grafana SET statement_timeout = '30s';
ALTER ROLE grafana SET jit = off;
GRANT SELECT ON dashboard_meters, dashboard_readings, dashboard_forecasts, dashboard_incidents TO grafana;
