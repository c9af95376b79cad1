apiVersion: 1
providers:
  - name: meterwatch
    options: {path: /etc/grafana/dashboards}
