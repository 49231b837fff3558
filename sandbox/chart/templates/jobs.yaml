{{- $first := .Values.zitadel.configmapConfig.FirstInstance }}
{{- range list "MachineKeyPath" "PatPath" "LoginClientPatPath" }}
{{- if get $first . }}{{ fail (print "FirstInstance." . " belongs to the chart and cannot be set") }}{{ end }}
{{- end }}

{{- /* Each is a container's suffix, a Secret, its key, a volume and the file in it. */}}
{{- $secrets := list }}
{{- if not $first.Skip }}
{{- with ($first.Org).Machine }}
{{- $admin := .Machine.Username }}
{{- $secrets = append $secrets (list "machinekey" $admin (print $admin ".json") "machinekey" "sa.json") }}
{{- if .Pat }}
{{- $secrets = append $secrets (list "machine-pat" (print $admin "-pat") "pat" "machinekey" "pat") }}
{{- end }}
{{- end }}
{{- if ($first.Org).LoginClient }}
{{- $login := print (.Values.login.loginClientSecretPrefix | default "") "login-client" }}
{{- $secrets = append $secrets (list "login-client-pat" $login "pat" "login-client" "pat") }}
{{- end }}
{{- end }}

{{- if .Values.initJob.enabled }}
{{ include "job" (list $ "init" .Values.initJob) }}
      containers: {{- include "container" (list $ "init") | nindent 8 }}
      volumes: {{- include "volumes" . | nindent 8 }}
{{- end }}
---
{{ include "job" (list $ "setup" .Values.setupJob) }}
      {{- with .Values.setupJob.initContainers }}
      initContainers: {{ toJson . }}
      {{- end }}
      containers: {{- include "container" (list $ "setup") | nindent 8 }}
        {{- range $secrets }}
        - name: zitadel-{{ first . }}
          image: {{ include "kubectlImage" $ | quote }}
          command: [kubectl, create, secret, generic, {{ index . 1 | quote }}]
          args: [{{ printf "--from-file=%s=/%s/%s" (index . 2) (index . 3) (last .) | quote }}]
          volumeMounts: [{ name: {{ index . 3 }}, mountPath: /{{ index . 3 }} }]
        {{- end }}
      volumes: {{- include "volumes" . | nindent 8 }}
        - { name: machinekey, emptyDir: {} }
        - { name: login-client, emptyDir: {} }
{{- if .Values.cleanupJob.enabled }}
---
{{ include "job" (list $ "cleanup" .Values.cleanupJob) }}
      containers:
        - name: zitadel-cleanup
          image: {{ include "kubectlImage" . | quote }}
          command: [kubectl, delete, secret]
          args: ["--selector=app.kubernetes.io/managed-by=Zitadel,app.kubernetes.io/instance={{ .Release.Name }}"]
{{- end }}
