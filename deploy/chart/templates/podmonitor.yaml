{{- if .Values.podMonitor }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ .Release.Name | quote }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: tradelane
      app.kubernetes.io/instance: {{ .Release.Name | quote }}
  podTargetLabels: [tradelane/world]
  podMetricsEndpoints:
    - port: metrics
{{- end }}
