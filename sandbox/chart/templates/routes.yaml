{{- $server := dict "service" (include "name" .) "port" .Values.service.port "component" "" }}
{{- $routes := list
  (merge (dict "kind" "HTTPRoute" "values" .Values.gateway.httpRoute "path" "/") $server)
  (merge (dict "kind" "GRPCRoute" "values" .Values.gateway.grpcRoute "suffix" "-grpc") $server) }}
{{- if .Values.login.enabled }}
{{- $login := dict "service" (include "loginName" .) "port" .Values.login.service.port "component" "login" }}
{{- $routes = append $routes (merge (dict "kind" "HTTPRoute" "values" .Values.login.gateway.httpRoute "path" "/ui/v2/login") $login) }}
{{- end }}
{{- range $routes }}
{{- if .values.enabled }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: {{ .kind }}
metadata:
  name: {{ .service }}{{ .suffix }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{ include "labels" (list $ (.component | default "")) }}
spec:
  parentRefs: {{ .values.parentRefs | default list | toJson }}
  hostnames: {{ .values.hostnames | default (list $.Values.zitadel.configmapConfig.ExternalDomain) | toJson }}
  rules:
    - backendRefs: [{ name: {{ .service }}, port: {{ .port }} }]
      {{- with .path }}
      matches: [{ path: { type: PathPrefix, value: {{ . }} } }]
      {{- end }}
{{- end }}
{{- end }}
