{{- define "name" -}}
{{- $own := ternary .Release.Name (print .Release.Name "-zitadel") (contains "zitadel" .Release.Name) -}}
{{- .Values.fullnameOverride | default $own | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "loginName" -}}
{{ include "name" . | trunc 57 | trimSuffix "-" }}-login
{{- end }}

{{- define "masterkeyName" -}}
{{ .Values.zitadel.masterkeySecretName | default (print (include "name" .) "-masterkey") }}
{{- end }}

{{- define "version" -}}
{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "kubectlImage" -}}
{{- $image := .Values.tools.kubectl.image -}}
{{ .Values.imageRegistry | default "docker.io" }}/{{ $image.repository }}:{{ $image.tag | default (trimPrefix "v" .Capabilities.KubeVersion.Version) }}
{{- end }}

{{/* The next three take (list $ component), and give one line. The component may be empty. */}}
{{- define "selector" -}}
{{- $component := last . -}}
{{- $labels := dict "app.kubernetes.io/instance" (first .).Release.Name -}}
{{- $_ := set $labels "app.kubernetes.io/name" (ternary "zitadel-login" "zitadel" (eq $component "login")) -}}
{{- if $component }}{{ $_ = set $labels "app.kubernetes.io/component" $component }}{{ end -}}
{{- toJson $labels -}}
{{- end }}

{{- define "labels" -}}
{{- $root := first . -}}
{{- $labels := include "selector" . | fromJson -}}
{{- $_ := set $labels "helm.sh/chart" (print "zitadel-" $root.Chart.Version) -}}
{{- $_ = set $labels "app.kubernetes.io/version" (include "version" $root | splitList "@" | first) -}}
{{- $_ = set $labels "app.kubernetes.io/managed-by" $root.Release.Service -}}
{{- toJson $labels -}}
{{- end }}

{{/* With the object's name in the middle. */}}
{{- define "hookMetadata" -}}
{{- $hook := dict "helm.sh/hook" "pre-install,pre-upgrade" "helm.sh/hook-weight" "0" "helm.sh/hook-delete-policy" "before-hook-creation" -}}
{{- $labels := include "labels" (list (first .) (last .)) | fromJson -}}
{{- dict "name" (index . 1) "namespace" (first .).Release.Namespace "labels" $labels "annotations" $hook | toJson -}}
{{- end }}

{{/* The files that hold Zitadel's settings, in the order in which they apply. */}}
{{- define "configFiles" -}}
/config/zitadel-config-yaml
{{- if .Values.zitadel.secretConfig }} /zitadel-secrets-yaml/zitadel-secrets-yaml{{ end }}
{{- if .Values.zitadel.configSecretName }} /zitadel-secret-config-yaml/{{ .Values.zitadel.configSecretKey }}{{ end }}
{{- end }}

{{- define "volumes" -}}
- { name: zitadel-config-yaml, configMap: { name: {{ include "name" . }}-config-yaml } }
{{- if .Values.zitadel.secretConfig }}
- { name: zitadel-secrets-yaml, secret: { secretName: {{ include "name" . }}-secrets-yaml } }
{{- end }}
{{- with .Values.zitadel.configSecretName }}
- { name: zitadel-secret-config-yaml, secret: { secretName: {{ quote . }} } }
{{- end }}
{{- range .Values.extraVolumes }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{/* Takes (list $ command). */}}
{{- define "container" -}}
{{- $root := first . }}
{{- $command := last . }}
{{- $values := $root.Values -}}
- name: zitadel{{ if ne $command "start" }}-{{ $command }}{{ end }}
  image: {{ print $values.image.repository ":" (include "version" $root) | quote }}
  args:
    - {{ $command }}
    {{- range include "configFiles" $root | splitList " " }}
    - --config
    - {{ . }}
    {{- if eq $command "setup" }}
    - --steps
    - {{ . }}
    {{- end }}
    {{- end }}
    {{- if ne $command "init" }}
    - --masterkeyFromEnv
    {{- end }}
    {{- if eq $command "setup" }}
    {{- range $values.setupJob.additionalArgs }}
    - {{ quote . }}
    {{- end }}
    {{- end }}
  env:
    - { name: ZITADEL_DATABASE_POSTGRES_AWAITINITIALCONN, value: 5m }
    {{- if ne $command "init" }}
    - name: ZITADEL_MASTERKEY
      valueFrom: { secretKeyRef: { name: {{ include "masterkeyName" $root | quote }}, key: masterkey } }
    {{- end }}
    {{- if eq $command "setup" }}
    - { name: ZITADEL_FIRSTINSTANCE_MACHINEKEYPATH, value: /machinekey/sa.json }
    - { name: ZITADEL_FIRSTINSTANCE_PATPATH, value: /machinekey/pat }
    - { name: ZITADEL_FIRSTINSTANCE_LOGINCLIENTPATPATH, value: /login-client/pat }
    {{- end }}
    {{- range $values.env }}
    - {{ toJson . }}
    {{- end }}
  {{- with $values.envVarsSecret }}
  envFrom: [{ secretRef: { name: {{ quote . }} } }]
  {{- end }}
  {{- if eq $command "start" }}
  ports: [{ name: http2-server, containerPort: 8080 }]
  resources: {{ toJson $values.resources }}
  {{- end }}
  volumeMounts:
    - { name: zitadel-config-yaml, mountPath: /config }
    {{- if $values.zitadel.secretConfig }}
    - { name: zitadel-secrets-yaml, mountPath: /zitadel-secrets-yaml }
    {{- end }}
    {{- if $values.zitadel.configSecretName }}
    - { name: zitadel-secret-config-yaml, mountPath: /zitadel-secret-config-yaml }
    {{- end }}
    {{- if eq $command "setup" }}
    - { name: machinekey, mountPath: /machinekey }
    - { name: login-client, mountPath: /login-client }
    {{- end }}
    {{- range $values.extraVolumeMounts }}
    - {{ toJson . }}
    {{- end }}
{{- end }}

{{/* A Job down to its pod's containers. Takes (list $ component values). */}}
{{- define "job" -}}
{{- $root := first . }}
{{- $job := last . }}
{{- $labels := include "labels" (initial .) -}}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "name" $root }}-{{ index . 1 }}
  namespace: {{ quote $root.Release.Namespace }}
  labels: {{ $labels }}
  annotations: {{ toJson $job.annotations }}
spec:
  backoffLimit: {{ $job.backoffLimit }}
  activeDeadlineSeconds: {{ $job.activeDeadlineSeconds }}
  template:
    metadata:
      labels: {{ merge (fromJson $labels) ($job.podAdditionalLabels | default dict) | toJson }}
      annotations: {{ $job.podAnnotations | default dict | toJson }}
    spec:
      serviceAccountName: {{ include "name" $root }}
      restartPolicy: Never
{{- end }}
