{{- define "authloom.name" -}}
{{- ternary .Release.Name (printf "%s-authloom" .Release.Name) (contains "authloom" .Release.Name) | trunc 53 | trimSuffix "-" -}}
{{- end }}

{{- define "authloom.serviceAccount" -}}
{{- if .Values.serviceAccount.create -}}
{{- .Values.serviceAccount.name | default (include "authloom.name" .) -}}
{{- else -}}
{{- required "serviceAccount.name is required when serviceAccount.create is false" .Values.serviceAccount.name -}}
{{- end -}}
{{- end }}

{{- define "authloom.selector" -}}
app.kubernetes.io/name: authloom
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "authloom.labels" -}}
{{ include "authloom.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "authloom.metadata" -}}
name: {{ include "authloom.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "authloom.labels" . | nindent 2 }}
{{- end }}

{{- define "authloom.image" -}}
{{- with .Values.image -}}
{{- .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ with .digest }}@{{ . }}{{ end -}}
{{- end -}}
{{- end }}

{{- /* Variables rather than arguments, so that `kubectl exec ... authloom doctor` has the worker's settings. */}}
{{- define "authloom.env" -}}
{{- $variables := dict }}
{{- range $path, $_ := .Files.Glob "generated/settings/*.yaml" }}
{{- $variables = merge $variables ($.Files.Get $path | fromYaml) }}
{{- end }}

{{- $temporal := .Values.temporal }}
{{- $tls := $temporal.tls }}
{{- $env := dict
  "AUTHLOOM_MODULES" (join "," .Values.modules)
  "AUTHLOOM_SHUTDOWN_GRACE" (printf "%ds" (int .Values.shutdownGraceSeconds))
  "AUTHLOOM_HEALTH_PROBE_BIND_ADDRESS" ":8081"
  "AUTHLOOM_METRICS_BIND_ADDRESS" ":8080"
  "AUTHLOOM_TEMPORAL_UI_URL" $temporal.uiUrl
  "TEMPORAL_ADDRESS" $temporal.address
  "TEMPORAL_NAMESPACE" $temporal.namespace
  "TEMPORAL_TLS" (ternary "true" "" $tls.enabled)
  "TEMPORAL_TLS_SERVER_NAME" $tls.serverName
  "TEMPORAL_TLS_CLIENT_CERT_PATH" (and $tls.clientSecretName "/etc/authloom/temporal-client/tls.crt")
  "TEMPORAL_TLS_CLIENT_KEY_PATH" (and $tls.clientSecretName "/etc/authloom/temporal-client/tls.key")
  "TEMPORAL_TLS_SERVER_CA_CERT_PATH" (and $tls.caSecretName "/etc/authloom/temporal-ca/ca.crt")
}}

{{- range $key, $value := .Values.settings }}
{{- $variable := get $variables $key }}
{{- if not $variable }}
{{- fail (printf "settings.%s is no setting of `authloom run`. Choose from %s." $key (keys $variables | sortAlpha | join ", ")) }}
{{- else if hasKey $env $variable }}
{{- fail (printf "settings.%s is set by the chart. Remove it." $key) }}
{{- else if kindIs "slice" $value }}
{{- $_ := set $env $variable (join "," $value) }}
{{- else if kindIs "float64" $value }}
{{- $_ := set $env $variable (int64 $value | toString) }}
{{- else }}
{{- $_ := set $env $variable (toString $value) }}
{{- end }}
{{- end }}

{{- range $name, $value := $env }}
{{- if $value }}
- name: {{ $name }}
  {{- /* Kubernetes would expand $(NAME). */}}
  value: {{ $value | replace "$" "$$" | toJson }}
{{- end }}
{{- end }}
{{- with $temporal.apiKey.secretName }}
- name: TEMPORAL_API_KEY
  valueFrom:
    secretKeyRef:
      name: {{ quote . }}
      key: {{ quote $temporal.apiKey.key }}
{{- end }}
{{- with .Values.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end }}
