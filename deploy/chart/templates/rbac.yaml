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
{{- $grants := list }}
{{- $settings := .Values.settings | default dict }}
{{- $mirrored := and (ne (toString $settings.trustRegistrar) "gardener") (ne (toString $settings.trustMirrorUrl) "none") }}
{{- range $path, $_ := .Files.Glob "generated/rbac/*.yaml" }}
{{- $module := base $path | trimSuffix ".yaml" }}
{{- if or (has "all" $.Values.modules) (has $module $.Values.modules) }}
{{- /* After the notice comes the worker's role, and then what the module grants to others. */}}
{{- $documents := $.Files.Get $path | splitList "\n---\n" | rest }}
{{- $_ := set $roles $module (first $documents | fromYaml).rules }}
{{- if or (ne $module "trust") $mirrored }}
{{- $grants = concat $grants (rest $documents) }}
{{- end }}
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
{{- range $grants }}
{{- $grant := fromYaml . }}
{{- $name := printf "%s-%s" (include "authloom.name" $) $grant.metadata.name }}
{{- $_ := set $grant "metadata" (dict "name" $name "labels" (include "authloom.labels" $ | fromYaml)) }}
{{- with $grant.roleRef }}
{{- $_ := set . "name" $name }}
{{- end }}
---
{{ toYaml $grant }}
{{- end }}
{{- end }}
