{{- if .Values.login.enabled }}
{{- $name := include "loginName" . }}
{{- $login := .Values.login }}
{{- $labels := include "labels" (list $ "login") }}
{{- $first := .Values.zitadel.configmapConfig.FirstInstance }}
apiVersion: v1
kind: ServiceAccount
metadata: {{ include "hookMetadata" (list $ $name "login") }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{ include "hookMetadata" (list $ (print $name "-config-dotenv") "login") }}
data:
  .env: ZITADEL_API_URL=http://{{ include "name" . }}:{{ .Values.service.port }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{ $labels }}
spec:
  replicas: {{ $login.replicaCount }}
  selector: { matchLabels: {{ include "selector" (list $ "login") }} }
  template:
    metadata:
      labels: {{ $labels }}
      annotations: {{ $login.podAnnotations | default dict | toJson }}
    spec:
      serviceAccountName: {{ $name }}
      containers:
        - name: zitadel-login
          image: {{ print $login.image.repository ":" ($login.image.tag | default .Chart.AppVersion) | quote }}
      volumes:
        - { name: login-config-dotenv, configMap: { name: {{ $name }}-config-dotenv } }
        {{- if and ($first.Org).LoginClient (not $first.Skip) }}
        - { name: login-client, secret: { secretName: {{ $login.loginClientSecretPrefix }}login-client } }
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{ $labels }}
spec:
  selector: {{ include "selector" (list $ "login") }}
  ports: [{ name: http-server, port: {{ $login.service.port }}, targetPort: 3000 }]
{{- end }}
