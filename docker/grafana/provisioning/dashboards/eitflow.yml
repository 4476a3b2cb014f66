apiVersion: 1
providers:
  - name: eitflow
    type: file
    options:
      path: /etc/grafana/dashboards
