{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "authloom.serviceAccount" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "authloom.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{- $roles := dict }}
{{- range $path, $_ := .Files.Glob "generated/rbac/*.yaml" }}
{{- $module := base $path | trimSuffix ".yaml" }}
{{- if or (has "all" $.Values.modules) (has $module $.Values.modules) }}
{{- $_ := set $roles $module ($.Files.Get $path | fromYaml).rules }}
{{- end }}
{{- end }}
{{- with .Values.rbac.extraRules }}
{{- $_ := set $roles "extra" . }}
{{- end }}

{{- if .Values.rbac.create }}
{{- range $module, $rules := $roles }}
{{- $name := printf "%s-%s" (include "authloom.name" $) $module }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "authloom.labels" $ | nindent 4 }}
rules:
  {{- toYaml $rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "authloom.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "authloom.serviceAccount" $ | quote }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- end }}
