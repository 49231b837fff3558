{{- $name := include "name" . }}
apiVersion: v1
kind: ConfigMap
metadata: {{ include "hookMetadata" (list $ (print $name "-config-yaml") "") }}
data:
  zitadel-config-yaml: {{ toYaml .Values.zitadel.configmapConfig | toJson }}
{{- with .Values.zitadel.secretConfig }}
---
apiVersion: v1
kind: Secret
metadata: {{ include "hookMetadata" (list $ (print $name "-secrets-yaml") "") }}
stringData:
  zitadel-secrets-yaml: {{ toYaml . | toJson }}
{{- end }}
