{{- $name := include "name" . }}
{{- $labels := include "labels" (list $ "start") }}
{{- $checksum := include (print .Template.BasePath "/config.yaml") . | sha256sum }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{ $labels }}
  {{- with .Values.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  replicas: {{ .Values.replicaCount }}
  selector: { matchLabels: {{ include "selector" (list $ "start") }} }
  template:
    metadata:
      labels: {{ merge (fromJson $labels) .Values.podAdditionalLabels | toJson }}
      annotations: {{ merge (dict "checksum/configmap" $checksum) .Values.podAnnotations | toJson }}
    spec:
      serviceAccountName: {{ $name }}
      containers: {{- include "container" (list $ "start") | nindent 8 }}
      volumes: {{- include "volumes" . | nindent 8 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{ include "labels" (list $ "") }}
spec:
  selector: {{ include "selector" (list $ "start") }}
  ports:
    - { name: http2-server, port: {{ .Values.service.port }}, targetPort: 8080, appProtocol: kubernetes.io/h2c }
