apiVersion: 1
datasources:
  - name: meterwatch
    uid: meterwatch
    type: grafana-postgresql-datasource
    url: database:5432
    user: grafana
    jsonData: {database: meterwatch, sslmode: disable, postgresVersion: 1500}
    secureJsonData: {password: $GRAFANA_DATABASE_PASSWORD}
